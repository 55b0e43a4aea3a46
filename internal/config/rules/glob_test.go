package rules

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestGlobs(t *testing.T) {
	for _, c := range []struct{ pattern, matches, misses string }{
		{"app", "app", "App app2 my-app"},
		{"app-*", "app- app-a/b", "app my-app-a"},
		{"v?.x", "v1.x vé.x", "v.x v1-x"},
		{"[a-c][!0-9]", "ax", "a1 dx"},
		{"[a-z0-9][^a]", "1b", "1a -b"},
		{"{dev,test-*}-db", "dev-db test-1-db", "dev prod-db"},
		{`a\*,(b)`, "a*,(b)", "ax,(b)"},
	} {
		globs, err := CompileGlobs([]string{c.pattern})
		if err != nil {
			t.Fatal(err)
		}
		for want, texts := range map[bool]string{true: c.matches, false: c.misses} {
			for text := range strings.FieldsSeq(texts) {
				if globs.Match(text) != want {
					t.Errorf("%s matching %s: want %t", c.pattern, text, want)
				}
			}
		}
	}
	if (Globs{}).Match("") {
		t.Error("no patterns matched something")
	}
	for _, pattern := range []string{"a[", "[]", "[z-a]", "{a,b", `a\`} {
		if _, err := CompileGlobs([]string{pattern}); err == nil {
			t.Errorf("%s compiled", pattern)
		}
	}
}

func TestAQuotedGlobMatchesOnlyItsText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		alphabet := []rune(`a*?[]{},\!/é` + "\n")
		runes := make([]rune, random.IntN(5))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}
	for range 2000 {
		own, other := text(), text()
		globs, err := CompileGlobs([]string{QuoteGlob(own)})
		if err != nil || !globs.Match(own) || globs.Match(other) != (own == other) {
			t.Fatalf("QuoteGlob(%q) against %q: %v", own, other, err)
		}
	}
}
