package api

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
)

func TestBaselineOfTheOpenAPIDescription(t *testing.T) {
	r := newRig(t)
	var document object
	require.NoError(t, json.Unmarshal(r.do("GET /openapi.json", "").body, &document))
	document["info"].(object)["version"] = "RELEASE"
	text, err := json.MarshalIndent(document, "", " ")
	require.NoError(t, err)
	doctest.Baseline(t, "fixtures/baselines/openapi.json", string(text)+"\n")
}
