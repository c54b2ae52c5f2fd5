package chat

import "github.com/remit/remit/internal/model"

// usage has floats because some servers write their counts as 12.0.
type usage struct {
	Prompt     float64 `json:"prompt_tokens"`
	Completion float64 `json:"completion_tokens"`
	Total      float64 `json:"total_tokens"`
	Details    struct {
		Cached  float64 `json:"cached_tokens"`
		Written float64 `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CacheHit float64 `json:"prompt_cache_hit_tokens"` // DeepSeek
	Cached   float64 `json:"cached_tokens"`           // Moonshot
}

// neutral takes the cached tokens out of the prompt's, which include them. No
// request is free, so counts of zero mean that the server does not count.
func (u *usage) neutral() *model.Usage {
	if u == nil || u.Prompt <= 0 && u.Completion <= 0 {
		return nil
	}
	read, written := count(max(u.Details.Cached, u.CacheHit, u.Cached)), count(u.Details.Written)
	return &model.Usage{
		Input: max(count(u.Prompt)-read-written, 0),
		// Some servers count reasoning in the total alone.
		Output:     count(max(u.Completion, u.Total-u.Prompt)),
		CacheRead:  read,
		CacheWrite: written,
	}
}

func count(tokens float64) int { return int(min(max(tokens, 0), 1<<30)) }
