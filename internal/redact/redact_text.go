package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

type patterns struct {
	// Each of logins has a group before the secret and one after it.
	logins []*regexp.Regexp
	// assigned and argument match the value at the start of a text.
	assigned, argument *regexp.Regexp
}

var compiled = sync.OnceValue(func() patterns {
	const quoted = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\n]|'')*'`
	return patterns{
		logins: []*regexp.Regexp{
			regexp.MustCompile(`(://[^/\s:@]*:)[^\s/]+(@)`),
			regexp.MustCompile(`(https?://)[^/\s:@]+(@)`),
			regexp.MustCompile(`(\w:)[^\s:]+(@(?:tcp|unix)\()`),
		},
		assigned: regexp.MustCompile(`^(?:` + quoted + `|[|>][-+\d]*(?:(?:\r?\n)+[ \t]+.*)+|[^\r\n]+)`),
		argument: regexp.MustCompile(`^(?:` + quoted + `|[^\s-]\S*)`),
	}
})

// Text hides the secret parts of a string: a private key, a URL's login, and what follows a
// secret name in a flag, a properties file or embedded YAML. Its time is linear in the length.
func Text(s string) string {
	if strings.Contains(s, "PRIVATE KEY-----") || strings.Contains(s, "PRIVATE KEY BLOCK-----") {
		return Hidden
	}
	if !strings.ContainsAny(s, ":= ") {
		return s
	}
	if strings.Contains(s, "@") {
		for _, login := range compiled().logins {
			s = login.ReplaceAllString(s, "${1}"+Hidden+"${2}")
		}
	}
	return hideAfterNames(s)
}

func hideAfterNames(s string) string {
	var out strings.Builder
	written := 0
	// In embedded YAML, "name: DB_PASSWORD" makes the "value" after it secret.
	namedSecret := false
	for at := 0; at < len(s); {
		name := leadingName(s[at:])
		if name == "" {
			at++
			continue
		}
		inPath := at > 0 && s[at-1] == '/'
		at += len(name)
		gap, value := valueAfter(name, s[at:], inPath)
		if value == nil {
			continue
		}
		at += gap
		hidden := name == "Bearer" || name == "value" && namedSecret || Under(name)
		namedSecret = name == "name" && Under(leadingName(strings.TrimLeft(s[at:], `\"'`)))
		if !hidden {
			continue
		}
		if found := value.FindString(s[at:]); !isHarmless(found) {
			out.WriteString(s[written:at] + Hidden)
			at += len(found)
			written = at
		}
	}
	return out.String() + s[written:]
}

func leadingName(s string) string {
	for i := range len(s) {
		if c := s[i]; (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '_' && c != '.' && c != '-' {
			return s[:i]
		}
	}
	return s
}

// valueAfter says how far into rest a name's value starts and what it looks like, or nil where the name has none.
func valueAfter(name, rest string, inPath bool) (gap int, value *regexp.Regexp) {
	separator := strings.TrimLeft(strings.TrimLeft(rest, `\"'`), " \t")
	if !strings.HasPrefix(separator, ":") && !strings.HasPrefix(separator, "=") {
		if argument := strings.TrimLeft(rest, " "); len(argument) < len(rest) && (strings.HasPrefix(name, "--") || name == "Bearer") {
			return len(rest) - len(argument), compiled().argument
		}
		return 0, nil
	}
	gap = len(rest) - len(strings.TrimLeft(separator[1:], " \t"))
	// An image's tag and a host's port follow a bare colon too: example/token:1.2, token-service:8080.
	if gap == 1 && rest[0] == ':' && (inPath || !endsInSecretWord(name)) {
		return 0, nil
	}
	return gap, compiled().assigned
}

func isHarmless(value string) bool {
	return slices.Contains([]string{"", `""`, "''", "true", "false", "null", "{}", "[]"}, strings.TrimSpace(value))
}

func endsInSecretWord(name string) bool {
	last := name[strings.LastIndexAny(name, "-.")+1:]
	return last == "key" || Under(last)
}
