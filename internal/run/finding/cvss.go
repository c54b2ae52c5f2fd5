package finding

import (
	"strings"

	cvss31 "github.com/pandatix/go-cvss/31"
	cvss40 "github.com/pandatix/go-cvss/40"

	"github.com/remit/remit/internal/base/fault"
)

// Score is that of a CVSS vector, with its temporal and environmental metrics if it has any.
func Score(vector string) (float64, error) {
	var err error
	if strings.HasPrefix(vector, "CVSS:4.0/") {
		var v *cvss40.CVSS40
		if v, err = cvss40.ParseVector(vector); err == nil {
			return v.Score(), nil
		}
	} else {
		var v *cvss31.CVSS31
		if v, err = cvss31.ParseVector(vector); err == nil && strings.Count(vector, "/") == 8 {
			return v.BaseScore(), nil
		} else if err == nil {
			return v.EnvironmentalScore(), nil
		}
	}
	return 0, fault.New("cvss_invalid", "%.200q is no vector of CVSS 3.1 or 4.0: %v", vector, err).
		WithHint("write one like CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N, and Remit works out the score; or leave it out")
}

// Rating is the severity that CVSS gives a score.
func Rating(score float64) string {
	rating, _ := cvss31.Rating(score) // a Score is in range
	return strings.Replace(strings.ToLower(rating), "none", "info", 1)
}
