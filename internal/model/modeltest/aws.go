package modeltest

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const (
	awsRegion    = "us-east-1"
	awsAccessKey = "AKIDMODELTEST"
)

// SignedEnv is the Env of "bedrock" with access keys in place of the bearer token.
func (s *Server) SignedEnv() []string {
	return slices.Replace(s.Env(), 1, 2, "AWS_SECRET_ACCESS_KEY="+Key, "AWS_ACCESS_KEY_ID="+awsAccessKey)
}

func bedrockAdmits(x *exchange) error {
	authorization, key := bearer(x.http), x.http.Header.Get("X-Api-Key")
	switch {
	case authorization != "" && key != "":
		return failed(http.StatusUnauthorized, "", "request must not include both 'authorization' and 'x-api-key' headers")
	case authorization == "" && key == "":
		return failed(http.StatusForbidden, "", "Authorization header is missing")
	case strings.HasPrefix(authorization, "AWS4-"):
		return checkSigV4(x.http, x.body)
	case cmp.Or(authorization, key) != Key:
		return failed(http.StatusForbidden, "", "Authentication failed: Please make sure your API Key is valid.")
	default:
		return nil
	}
}

var sigV4 = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=([^/]*)/(\d{8}/([^/]*)/([^/]*)/aws4_request), ?SignedHeaders=([^,]*host[^,]*), ?Signature=(\w+)$`)

func checkSigV4(r *http.Request, body []byte) error {
	found := sigV4.FindStringSubmatch(r.Header.Get("Authorization"))
	switch {
	case found == nil || found[1] != awsAccessKey:
		return failed(http.StatusForbidden, "", "The security token included in the request is invalid.")
	case found[3] != awsRegion:
		return failed(http.StatusForbidden, "", "Credential should be scoped to a valid region.")
	case found[4] != "bedrock":
		return failed(http.StatusForbidden, "", "Credential should be scoped to correct service: 'bedrock'.")
	}
	scope, signed, signature := found[2], found[5], found[6]
	header := r.Header.Clone()
	header.Set("Host", r.Host)
	request := fmt.Appendf(nil, "%s\n%s\n%s\n", r.Method, r.URL.EscapedPath(), r.URL.Query().Encode())
	for name := range strings.SplitSeq(signed, ";") {
		request = fmt.Appendf(request, "%s:%s\n", name, strings.Join(strings.Fields(strings.Join(header.Values(name), ",")), " "))
	}
	request = fmt.Appendf(request, "\n%s\n%x", signed, sha256.Sum256(body))
	text := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", header.Get("X-Amz-Date"), scope, sha256.Sum256(request))
	sum := []byte("AWS4" + Key)
	for _, part := range append(strings.Split(scope, "/"), text) {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(part))
		sum = mac.Sum(nil)
	}
	if fmt.Sprintf("%x", sum) != signature {
		return failed(http.StatusForbidden, "", "The request signature we calculated does not match the signature you provided.")
	}
	return nil
}

// bedrockName is Anthropic's name for a model, which must be asked for by an
// inference profile that the region has.
func bedrockName(x *exchange, id string) (string, error) {
	geography, name, found := strings.Cut(id, "anthropic.")
	switch {
	case !found && traitsOf(id).family == "":
		return id, nil
	case found && geography == "":
		return "", invalid("Invocation of model ID %s with on-demand throughput isn't supported. Retry your request with the ID or ARN of an inference profile that contains this model.", id)
	case strings.HasSuffix(geography, "us.") || strings.HasSuffix(geography, "global."):
		return name, nil
	default:
		return "", x.missing.with("{model}", id)
	}
}
