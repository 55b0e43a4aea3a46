package notify

import (
	"context"
	"crypto/rand"
	"regexp"
	"strconv"
	"strings"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/format"
	"driftsweep/internal/state/store"
)

// PagePrefix holds the pages that links open. The bucket expires them.
const PagePrefix = "links/"

// Pages stores a page for each message, under a name that cannot be guessed, and links to it.
type Pages struct {
	Store store.Store
	Now   func() time.Time
	// Address is that of the function that serves the pages, and Life is how long it does.
	// Without one, a link is signed for S3, and lasts no longer than the credentials that sign it.
	Address string
	Life    time.Duration
}

// Signer is a store that can link to an object.
type Signer interface {
	// Sign returns an address that reads the object, and the latest time at which it stops working.
	Sign(ctx context.Context, key string, life time.Duration) (address string, until time.Time, err error)
}

// link returns nil if the pages cannot be reached from anywhere else.
func (p Pages) link() func(context.Context, *drift.Report) (drift.PageLink, error) {
	if _, signs := p.Store.(Signer); !signs {
		return nil
	}
	return p.Publish
}

// Publish stores a report's page. The store must be a Signer.
func (p Pages) Publish(ctx context.Context, r *drift.Report) (link drift.PageLink, err error) {
	const longestSigned = 7 * 24 * time.Hour
	if link.Until = p.Now().Add(p.Life); p.Address == "" {
		link.Until = p.Now().Add(longestSigned)
	}
	name := strconv.FormatInt(link.Until.Unix(), 10) + "-" + strings.ToLower(rand.Text()) + ".html"
	link.URL = strings.TrimSuffix(p.Address, "/") + "/" + name
	page, err := format.Page(r)
	if err == nil {
		_, err = p.Store.Put(ctx, PagePrefix+name, page, store.Any)
	}
	if signer, signs := p.Store.(Signer); err == nil && signs && p.Address == "" {
		link.AtMost = true
		link.URL, link.Until, err = signer.Sign(ctx, PagePrefix+name, longestSigned)
	}
	if err != nil {
		return drift.PageLink{}, err
	}
	return link, nil
}

// PageKey finds the object behind a link's path, unless the link is malformed or has ended.
func PageKey(path string, now time.Time) (key string, ok bool) {
	parts := pagePath.FindStringSubmatch(path)
	if parts == nil {
		return "", false
	}
	until, _ := strconv.ParseInt(parts[2], 10, 64)
	return PagePrefix + parts[1], now.Unix() < until
}

var pagePath = regexp.MustCompile(`^/((\d{1,10})-[a-z2-7]{26}\.html)$`)
