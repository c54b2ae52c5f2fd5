package provider

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
)

// account is a user's place in a cloud. The cloud's own library finds the
// credentials, from the process's environment, and not before a request needs them.
type account struct {
	region, regionSetting, project string
	sign                           func(req *http.Request, body []byte) error
	hint                           string // for when the credentials are missing or refused
}

func accountOf(cloud model.Cloud, env environment) (account, error) {
	switch cloud {
	case model.AWS:
		return awsAccount(env)
	case model.Google:
		return googleAccount(env)
	case model.Azure:
		return azureAccount(), nil
	}
	return account{}, nil
}

// Google's regions that are not served under their own names.
var googleHosts = strings.NewReplacer("//global-aiplatform.", "//aiplatform.", "//us-aiplatform.", "//aiplatform.us.rep.", "//eu-aiplatform.", "//aiplatform.eu.rep.")

func (a account) fill(template string) string {
	return googleHosts.Replace(strings.NewReplacer("{region}", a.region, "{project}", a.project).Replace(template))
}

var placeName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)

// checkPlace keeps a region or a project from being any other part of an address.
func checkPlace(setting, value, example string) error {
	if value == "" {
		return fault.New(model.CodeKeyMissing, "%s is not set", setting).WithHint("set it like %s", example)
	} else if !placeName.MatchString(value) {
		return fault.New(model.CodeInvalid, "%s is %.60q, which is no id", setting, value).WithHint("write it like %s", example)
	}
	return nil
}

func noCredentials(cloud model.Cloud, hint string, cause error) error {
	return fault.New(model.CodeAuthFailed, "found no credentials for %s: %.600s", cloud, strings.Join(strings.Fields(cause.Error()), " ")).WithHint("%s", hint)
}

func awsAccount(env environment) (a account, err error) {
	a.hint = `set AWS_BEARER_TOKEN_BEDROCK, or check AWS_PROFILE, AWS_ACCESS_KEY_ID and AWS_REGION; "aws sso login" renews a login`
	a.regionSetting, a.region = env.first("AWS_REGION", "AWS_DEFAULT_REGION")
	config, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithRegion(strings.ToLower(a.region)))
	if err != nil {
		return a, fault.New(model.CodeInvalid, "the AWS settings cannot be read: %v", err).WithHint("check AWS_PROFILE")
	}
	a.region, a.sign = config.Region, func(req *http.Request, body []byte) error {
		credentials, err := config.Credentials.Retrieve(req.Context())
		if err != nil {
			return noCredentials(model.AWS, a.hint, err)
		}
		digest := sha256.Sum256(body)
		return v4.NewSigner().SignHTTP(req.Context(), credentials, req, hex.EncodeToString(digest[:]), "bedrock", config.Region, time.Now())
	}
	return a, checkPlace(a.regionSetting, a.region, "us-east-1")
}

func googleAccount(env environment) (a account, err error) {
	a.hint = `run "gcloud auth application-default login" or set GOOGLE_APPLICATION_CREDENTIALS, and check GOOGLE_CLOUD_PROJECT`
	var projectSetting string
	projectSetting, a.project = env.first("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID")
	a.regionSetting, a.region = env.first("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION")
	a.region = strings.ToLower(cmp.Or(a.region, "global"))
	a.sign = bearer(model.Google, a.hint, func(ctx context.Context) (*oauth2.Token, error) {
		source, err := google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform")
		if err != nil {
			return nil, err
		}
		return source.Token()
	})
	return a, cmp.Or(checkPlace(projectSetting, a.project, "my-project-123"), checkPlace(a.regionSetting, a.region, "global or europe-west1"))
}

func azureAccount() (a account) {
	a.hint = `set AZURE_OPENAI_API_KEY, or run "az login" as a user of the resource at AZURE_OPENAI_ENDPOINT`
	a.sign = bearer(model.Azure, a.hint, func(ctx context.Context) (*oauth2.Token, error) {
		var token azcore.AccessToken
		credential, err := azidentity.NewDefaultAzureCredential(nil)
		if err == nil {
			token, err = credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://cognitiveservices.azure.com/.default"}})
		}
		return &oauth2.Token{AccessToken: token.Token, Expiry: token.ExpiresOn}, err
	})
	return a
}

// bearer signs with a token, which it fetches again when it has expired.
func bearer(cloud model.Cloud, hint string, fetch func(context.Context) (*oauth2.Token, error)) func(*http.Request, []byte) error {
	var mu sync.Mutex
	var token *oauth2.Token
	return func(req *http.Request, _ []byte) error {
		mu.Lock()
		defer mu.Unlock()
		if !token.Valid() {
			ctx, cancel := context.WithTimeout(req.Context(), time.Minute)
			defer cancel()
			fresh, err := fetch(ctx)
			if err != nil {
				return noCredentials(cloud, hint, err)
			}
			token = fresh
		}
		token.SetAuthHeader(req)
		return nil
	}
}
