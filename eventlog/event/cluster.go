package event

import (
	"fmt"
	"strings"
)

// CheckLabel fails for what cannot be a worker's label.
func CheckLabel(label string) error {
	if label == "" || len(label) > 63 || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_.=") != "" {
		return fmt.Errorf(`the label %.80q is not up to 63 small letters, digits and "-_.="`, label)
	}
	return nil
}
