package model_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/model"
)

func TestBaselineOfTheProvidersVariables(t *testing.T) {
	var rows [][]string
	for _, p := range model.Providers {
		row := []string{"`" + strings.Join(append(slices.Clone(p.KeySettings), p.AddressSetting), "`, `") + "`", "`" + p.Name + "/`"}
		if p.AddressSetting != "" && !slices.ContainsFunc(rows, func(other []string) bool { return slices.Equal(other, row) }) {
			rows = append(rows, row)
		}
	}
	doctest.Table(t, "docs/settings.md", "key and address", rows)
}
