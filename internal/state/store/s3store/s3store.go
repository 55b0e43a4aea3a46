// Package s3store keeps documents in an S3 bucket.
package s3store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/state/store"
)

// Store implements store.Store with S3's conditional writes.
type Store struct {
	client         *s3.Client
	bucket, prefix string
}

// New returns a store under prefix in a bucket of the configured Region.
func New(config aws.Config, bucket, prefix string) *Store {
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	return &Store{bucket: bucket, prefix: prefix, client: s3.NewFromConfig(config, func(o *s3.Options) {
		// A custom endpoint rarely has a host name for each bucket.
		o.UsePathStyle = o.BaseEndpoint != nil
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		standard := retry.NewStandard(func(r *retry.StandardOptions) { r.MaxAttempts, r.RateLimiter = 5, ratelimit.None })
		// A race does not say who won, or that anyone did. Asking again gets a success or a 412.
		o.Retryer = retry.AddWithErrorCodes(standard, "ConditionalRequestConflict")
	})}
}

// Open returns the store at an s3://BUCKET/PREFIX address, in whichever Region the bucket is.
func Open(ctx context.Context, config aws.Config, address string) (*Store, error) {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(address, "s3://"), "/")
	if bucket == "" {
		return nil, fmt.Errorf("%q names no bucket: use s3://BUCKET/PREFIX", address)
	}
	s := New(config, bucket, prefix)
	_, err := s.client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &bucket})
	// Even a refusal names the bucket's Region. Any other trouble shows in the first real call.
	var response *smithyhttp.ResponseError
	if errors.As(err, &response) && response.Response.Header.Get("X-Amz-Bucket-Region") != "" {
		config.Region = response.Response.Header.Get("X-Amz-Bucket-Region")
		s = New(config, bucket, prefix)
	}
	return s, nil
}

func (s *Store) open(ctx context.Context, key string) (*s3.GetObjectOutput, error) {
	out, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: aws.String(s.prefix + key)})
	if errorCode(err) == "NoSuchKey" {
		return nil, fmt.Errorf("%s: %w", s.Location(key), store.ErrNotFound)
	}
	if err != nil {
		return nil, s.explain("s3:GetObject", key, err)
	}
	return out, nil
}

// Stream implements store.Streamer.
func (s *Store) Stream(ctx context.Context, key string) (io.ReadCloser, error) {
	out, err := s.open(ctx, key)
	if err != nil {
		return nil, err
	}
	return out.Body, nil
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key string) ([]byte, store.Version, error) {
	out, err := s.open(ctx, key)
	if err != nil {
		return nil, store.Absent, err
	}
	defer func() { _ = out.Body.Close() }()
	data := bytes.NewBuffer(make([]byte, 0, max(0, aws.ToInt64(out.ContentLength))+bytes.MinRead))
	if _, err := io.Copy(data, out.Body); err != nil {
		return nil, store.Absent, s.explain("s3:GetObject", key, err)
	}
	return data.Bytes(), store.Version(aws.ToString(out.ETag)), nil
}

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, key string, data []byte, replaces store.Version) (store.Version, error) {
	in := &s3.PutObjectInput{
		Bucket: &s.bucket, Key: aws.String(s.prefix + key), Body: bytes.NewReader(data),
		ContentType: aws.String(contentType(key)),
	}
	switch replaces {
	case store.Any:
	case store.Absent:
		in.IfNoneMatch = aws.String("*")
	default:
		in.IfMatch = aws.String(string(replaces))
	}
	out, err := s.client.PutObject(ctx, in)
	if err == nil {
		return store.Version(aws.ToString(out.ETag)), nil
	}
	if !isConflict(err) {
		return store.Absent, s.explain("s3:PutObject", key, err)
	}
	// After a lost reply, the SDK's retry collides with our own first write.
	if stored, version, err := s.Get(ctx, key); err == nil && bytes.Equal(stored, data) {
		return version, nil
	}
	return store.Absent, fmt.Errorf("%s: %w", s.Location(key), store.ErrConflict)
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, prefix string) ([]string, error) {
	var keys []string
	pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: aws.String(s.prefix + prefix)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.explain("s3:ListBucket", prefix, err)
		}
		for _, object := range page.Contents {
			keys = append(keys, strings.TrimPrefix(aws.ToString(object.Key), s.prefix))
		}
	}
	return keys, nil
}

// Location implements store.Store.
func (s *Store) Location(key string) string { return "s3://" + s.bucket + "/" + s.prefix + key }

func (s *Store) explain(action, key string, err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	return fmt.Errorf("%s: %w", s.Location(key), awscloud.Explain(action, err))
}

func contentType(key string) string {
	switch path.Ext(key) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".json":
		return "application/json"
	}
	return "text/plain; charset=utf-8"
}

// isConflict covers a failed condition (412), and If-Match on an object that is gone.
func isConflict(err error) bool {
	var response *smithyhttp.ResponseError
	return errorCode(err) == "NoSuchKey" || errors.As(err, &response) && response.HTTPStatusCode() == http.StatusPreconditionFailed
}

func errorCode(err error) string {
	var api smithy.APIError
	if errors.As(err, &api) {
		return api.ErrorCode()
	}
	return ""
}

// Sign returns an address with which anyone can read an object, and the latest time at which that ends.
func (s *Store) Sign(ctx context.Context, key string, life time.Duration) (address string, until time.Time, err error) {
	credentials, err := s.client.Options().Credentials.Retrieve(ctx)
	if err != nil {
		return "", until, err
	}
	// No role's session lasts longer, and Lambda does not say when its own ends.
	const longestSession = 12 * time.Hour
	if credentials.CanExpire {
		life = min(life, time.Until(credentials.Expires).Truncate(time.Second))
	} else if credentials.SessionToken != "" {
		life = min(life, longestSession)
	}
	request, err := s3.NewPresignClient(s.client).PresignGetObject(ctx,
		&s3.GetObjectInput{Bucket: &s.bucket, Key: aws.String(s.prefix + key)}, s3.WithPresignExpires(life))
	if err != nil {
		return "", until, err
	}
	return request.URL, time.Now().Add(life), nil
}
