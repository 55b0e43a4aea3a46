package mask

import "unicode/utf8"

const ellipsis = "…"

// Excerpt shortens two values to at most limit characters each, counting the "…" that marks a cut.
// It first leaves out what they share, so as to keep every change. If that is not enough, both keep
// the place where they first differ, so values that differ never look the same.
// A limit below 3 counts as 3.
func Excerpt(expected, actual string, limit int) (string, string) {
	limit = max(limit, 3)
	for _, context := range []int{roomyContext, 0} {
		if !fit(expected, actual, limit) {
			expected, actual = abridge(expected, actual, context)
		}
	}
	if fit(expected, actual, limit) {
		return expected, actual
	}
	start := 0
	if shared := sharedCharacters(expected, actual); expected != actual && shared > (limit-2)*2/3 {
		// Lead up to the difference with a third of the room, or more where the values end soon after it.
		longest := max(utf8.RuneCountInString(expected), utf8.RuneCountInString(actual))
		start = min(shared-(limit-2)/3, longest-(limit-1))
	}
	return window(expected, start, limit), window(actual, start, limit)
}

// roomyContext keeps the rest of a policy's statement, or of a firewall's rule, beside a change in it.
const roomyContext = 200

func fit(expected, actual string, limit int) bool {
	return utf8.RuneCountInString(expected) <= limit && utf8.RuneCountInString(actual) <= limit
}

func sharedCharacters(a, b string) int {
	count := 0
	for a != "" && b != "" {
		_, sizeA := utf8.DecodeRuneInString(a)
		_, sizeB := utf8.DecodeRuneInString(b)
		if a[:sizeA] != b[:sizeB] {
			break
		}
		a, b, count = a[sizeA:], b[sizeB:], count+1
	}
	return count
}

func window(text string, start, limit int) string {
	lead := ""
	if start > 0 {
		lead, text, limit = ellipsis, text[offsetOf(text, start):], limit-1
	}
	if offsetOf(text, limit) == len(text) {
		return lead + text
	}
	return lead + text[:offsetOf(text, limit-1)] + ellipsis
}

// offsetOf finds the byte at which a character starts, or the end of the text.
func offsetOf(text string, character int) int {
	for offset := range text {
		if character == 0 {
			return offset
		}
		character--
	}
	return len(text)
}
