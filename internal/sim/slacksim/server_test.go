package slacksim_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"driftsweep/internal/sim/slacksim"
)

func post(s *slacksim.Server, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, "/services/hook", strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	response := httptest.NewRecorder()
	s.ServeHTTP(response, request)
	return response
}

func blocks(n int, block string) string {
	return `{"blocks":[` + strings.Join(slices.Repeat([]string{block}, n), ",") + `]}`
}

func block(kind, textType, text string) string {
	return fmt.Sprintf(`{"type":%q,"text":{"type":%q,"text":%q}}`, kind, textType, text)
}

func TestLimits(t *testing.T) {
	x := strings.Repeat
	for name, c := range map[string]struct{ body, want string }{
		"text alone":      {`{"text":"hello"}`, "ok"},
		"nothing":         {`{}`, "no_text"},
		"not JSON":        {`hello`, "invalid_payload"},
		"50 blocks":       {blocks(50, `{"type":"divider"}`), "ok"},
		"51 blocks":       {blocks(51, `{"type":"divider"}`), "invalid_blocks"},
		"a full section":  {blocks(1, block("section", "mrkdwn", x("配", 3000))), "ok"},
		"a long section":  {blocks(1, block("section", "mrkdwn", x("a", 3001))), "invalid_blocks"},
		"empty section":   {blocks(1, block("section", "mrkdwn", "")), "invalid_blocks"},
		"a full header":   {blocks(1, block("header", "plain_text", x("a", 150))), "ok"},
		"a long header":   {blocks(1, block("header", "plain_text", x("a", 151))), "invalid_blocks"},
		"markup header":   {blocks(1, block("header", "mrkdwn", "a")), "invalid_blocks"},
		"empty context":   {blocks(1, `{"type":"context","elements":[]}`), "invalid_blocks"},
		"emoji on mrkdwn": {blocks(1, `{"type":"section","text":{"type":"mrkdwn","text":"a","emoji":false}}`), "invalid_blocks"},
		"too much in all": {blocks(5, block("section", "mrkdwn", x("a", 3000))), "msg_blocks_too_long"},
	} {
		s := slacksim.New()
		got := post(s, c.body).Body.String()
		if accepted := len(s.Messages()) == 1; got != c.want || accepted != (c.want == "ok") || accepted == (len(s.Problems()) == 1) {
			t.Errorf("%s: got %q, want %q; problems %v", name, got, c.want, s.Problems())
		}
	}
}

func TestScriptedRepliesComeFirst(t *testing.T) {
	s := slacksim.New()
	s.Script(slacksim.RateLimited(7))
	if r := post(s, `{"text":"a"}`); r.Code != http.StatusTooManyRequests || r.Header().Get("Retry-After") != "7" {
		t.Errorf("got %d %v", r.Code, r.Header())
	}
	if r := post(s, `{"text":"b"}`); r.Code != http.StatusOK || s.Requests() != 2 || string(s.Messages()[0]) != `{"text":"b"}` {
		t.Errorf("got %d and %q", r.Code, s.Messages())
	}
}

func TestMentions(t *testing.T) {
	got := slacksim.Mentions([]byte(blocks(1, block("section", "mrkdwn", "<!channel> &lt;!here&gt; @everyone a@here"))))
	if !slices.Equal(got, []string{"<!channel>", "@everyone"}) {
		t.Errorf("got %q", got)
	}
}
