package api

import (
	"cmp"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/host"
)

// metrics are counts only: no label holds an id, a name or any text of a run.
type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	streams  prometheus.Gauge
	commits  prometheus.Counter
	reloads  *prometheus.CounterVec
	skills   prometheus.Gauge
}

func newMetrics(runs *host.Host) *metrics {
	m := &metrics{
		registry: prometheus.NewRegistry(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "remit_http_requests_total", Help: "Requests that have been answered."}, []string{"route", "status"}),
		seconds:  prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "remit_http_request_duration_seconds", Help: "Time until an answer began."}, []string{"route"}),
		streams:  prometheus.NewGauge(prometheus.GaugeOpts{Name: "remit_event_streams", Help: "Event streams that are open."}),
		commits:  prometheus.NewCounter(prometheus.CounterOpts{Name: "remit_log_commits_total", Help: "Commits to the log that the server has heard of, from any process."}),
		reloads:  prometheus.NewCounterVec(prometheus.CounterOpts{Name: "remit_library_notices_total", Help: "Listings, changes and failed reloads of the library."}, []string{"type"}),
		skills:   prometheus.NewGauge(prometheus.GaugeOpts{Name: "remit_skills_active", Help: "Skills that can be granted."}),
	}
	m.registry.MustRegister(m.requests, m.seconds, m.streams, m.commits, m.reloads, m.skills,
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "remit_runs_working", Help: "Runs that this server is carrying out."}, func() float64 { return float64(runs.Working()) }),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// writeTimeout is how long a caller may leave one write unread.
const writeTimeout = 30 * time.Second

// recorder keeps what the log and the metrics say of an answer.
type recorder struct {
	http.ResponseWriter
	status  int
	began   time.Time
	actor   string
	failure error
}

func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *recorder) WriteHeader(status int) {
	r.status, r.began = status, time.Now()
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(p []byte) (int, error) {
	if r.status == 0 {
		r.WriteHeader(http.StatusOK)
	}
	_ = http.NewResponseController(r.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout)) // the write fails too
	return r.ResponseWriter.Write(p)
}

func (r *recorder) Flush() {
	_ = http.NewResponseController(r.ResponseWriter).Flush() // the next write fails too
}

// observed logs and counts each request. Reads that succeed are logged only for debugging.
func (s *server) observed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, answer := time.Now(), &recorder{ResponseWriter: w}
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // that of the connection's last request
		next.ServeHTTP(answer, r)
		if answer.status == 0 {
			answer.WriteHeader(http.StatusOK)
		}
		route, took := cmp.Or(r.Pattern, "none"), answer.began.Sub(start)
		s.metrics.requests.WithLabelValues(route, strconv.Itoa(answer.status)).Inc()
		s.metrics.seconds.WithLabelValues(route).Observe(took.Seconds())

		level := slog.LevelInfo
		if r.Context().Err() != nil || (r.Method == http.MethodGet && answer.status < http.StatusBadRequest) {
			level = slog.LevelDebug
		} else if answer.status >= http.StatusInternalServerError {
			level = slog.LevelError
		}
		facts := []any{"method", r.Method, "path", r.URL.Path, "status", answer.status, "ms", took.Milliseconds(), "from", r.RemoteAddr}
		if answer.actor != "" {
			facts = append(facts, "actor", answer.actor)
		}
		if answer.failure != nil {
			facts = append(facts, "code", fault.Code(answer.failure))
		}
		if level == slog.LevelError {
			facts = append(facts, "error", answer.failure)
		}
		s.opts.Log.Log(r.Context(), level, "request", facts...)
	})
}
