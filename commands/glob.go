package commands

// Match reports whether text matches a Redis glob: *, ?, [a-c], [^abc], and a
// backslash to take the next byte as it is. Only the last star is ever retried,
// so the time is at most the product of the lengths.
func Match(pattern, text []byte) bool {
	var retryPattern, retryText []byte
	for len(text) > 0 {
		if len(pattern) > 0 && pattern[0] == '*' {
			if pattern = pattern[1:]; len(pattern) == 0 {
				return true
			}
			retryPattern, retryText = pattern, text
			continue
		}
		if rest, ok := matchByte(pattern, text[0]); ok {
			pattern, text = rest, text[1:]
			continue
		}
		if retryPattern == nil {
			return false
		}
		retryText = retryText[1:]
		pattern, text = retryPattern, retryText
	}
	for len(pattern) > 0 && pattern[0] == '*' {
		pattern = pattern[1:]
	}
	return len(pattern) == 0
}

// matchByte tries the pattern's first element.
func matchByte(pattern []byte, b byte) (rest []byte, ok bool) {
	switch {
	case len(pattern) == 0:
		return nil, false
	case pattern[0] == '?':
		return pattern[1:], true
	case pattern[0] == '[':
		return matchClass(pattern[1:], b)
	case pattern[0] == '\\' && len(pattern) > 1:
		return pattern[2:], pattern[1] == b
	}
	return pattern[1:], pattern[0] == b
}

func matchClass(p []byte, b byte) (rest []byte, ok bool) {
	negated := len(p) > 0 && p[0] == '^'
	if negated {
		p = p[1:]
	}
	for len(p) > 0 {
		switch {
		case p[0] == '\\' && len(p) > 1:
			ok, p = ok || p[1] == b, p[2:]
		case p[0] == ']':
			return p[1:], ok != negated
		case len(p) > 2 && p[1] == '-':
			ok, p = ok || min(p[0], p[2]) <= b && b <= max(p[0], p[2]), p[3:]
		default:
			ok, p = ok || p[0] == b, p[1:]
		}
	}
	return nil, ok != negated
}
