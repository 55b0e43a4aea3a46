package handler_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/e2e/rehearsal"
	"driftsweep/internal/lambda/handler"
	"driftsweep/internal/notify"
	"driftsweep/internal/testkit/sample"
)

func TestALinkOpensItsOwnPageUntilItEnds(t *testing.T) {
	deployed(t, func(t *testing.T, d *rehearsal.StandIn) {
		const address, life = "https://reports.example.com", 3 * 24 * time.Hour
		link, err := notify.Pages{Store: d.Store(), Now: time.Now, Address: address + "/", Life: life}.Publish(t.Context(), sample.Night())
		if err != nil || !link.Until.Equal(time.Now().Add(life)) || link.AtMost {
			t.Fatalf("%+v, %v", link, err)
		}
		open := func(path string, want int) []byte {
			t.Helper()
			reply, err := d.Handler(d.Server).Open(t.Context(), handler.OpenEvent{RawPath: path})
			if err != nil || reply.StatusCode != want {
				t.Fatalf("%s gave %d, %v", path, reply.StatusCode, err)
			}
			return reply.Body
		}
		path := strings.TrimPrefix(link.URL, address)
		unpacked, err := gzip.NewReader(bytes.NewReader(open(path, http.StatusOK)))
		if err != nil {
			t.Fatal(err)
		}
		if page, _ := io.ReadAll(unpacked); !bytes.Contains(page, []byte("BastionAccess")) {
			t.Errorf("the page is %.200s", page)
		}
		for _, other := range []string{"/", path[:len(path)-8] + ".html", "/1" + path[1:], "/../state/sweeps.json"} {
			open(other, http.StatusNotFound)
		}
		time.Sleep(life)
		open(path, http.StatusNotFound)
	})
}
