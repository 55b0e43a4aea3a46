package sim

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

func newS3(buckets []string) http.Handler {
	backend := s3mem.New()
	for _, name := range buckets {
		if err := backend.CreateBucket(name); err != nil {
			panic(err)
		}
	}
	service := gofakes3.New(backend, gofakes3.WithTimeSkewLimit(0)).Server()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A request that never crossed a socket has its length in a field only.
		r.Header.Set("Content-Length", strconv.FormatInt(r.ContentLength, 10))
		service.ServeHTTP(w, r)
	})
}

// s3Action names the IAM action of a path-style request.
func s3Action(r *http.Request) string {
	_, key, _ := strings.Cut(strings.Trim(r.URL.Path, "/"), "/")
	if r.Method == http.MethodGet && r.URL.Query().Has("policy") {
		return "GetBucketPolicy"
	}
	if key == "" {
		return map[string]string{http.MethodGet: "ListBucket", http.MethodHead: "ListBucket", http.MethodPut: "CreateBucket"}[r.Method]
	}
	return map[string]string{
		http.MethodGet: "GetObject", http.MethodHead: "GetObject", http.MethodPut: "PutObject", http.MethodDelete: "DeleteObject",
	}[r.Method]
}
