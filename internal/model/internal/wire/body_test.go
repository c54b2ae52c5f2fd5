package wire

import (
	"crypto/sha256"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABodyMakesEachPartOnce(t *testing.T) {
	type otherKey string
	encoded = memo{}
	made := 0
	part := func(key, value any) Part {
		return Part{Key: key, Make: func() any { made++; return value }}
	}
	body := Body{Head: part("head", map[string]int{"a": 1}), Messages: []Part{part("x", []int{1, 2}), part(otherKey("x"), []string{"<"}), part("x", nil)}}
	for range 2 {
		sent, err := body.MarshalJSON()
		require.NoError(t, err)
		assert.JSONEq(t, `{"a":1,"messages":[1,2,"<",1,2]}`, string(sent))
	}
	assert.Equal(t, 3, made)

	sent, err := part(json.RawMessage("{"), 1).encode()
	require.NoError(t, err)
	assert.Equal(t, "1", string(sent))
}

func TestTheMemoForgetsOnlyWhatIsNoLongerUsed(t *testing.T) {
	var m memo
	used, unused, large := [sha256.Size]byte{1}, [sha256.Size]byte{2}, make([]byte, generation/2)
	m.put(used, []byte("a"))
	m.put(unused, []byte("b"))
	for i := range byte(6) {
		m.put([sha256.Size]byte{3, i}, large)
		assert.NotNil(t, m.get(used))
	}
	assert.Nil(t, m.get(unused))
}
