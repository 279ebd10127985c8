// Package redact keeps secret values out of everything that releaseproof prints or stores.
//
// A Secret's data is always hidden. Elsewhere a value is hidden by the name that it sits under,
// such as a password or a token, and by its form, such as a URL with a login.
package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Hidden stands in for a secret value.
const Hidden = "(hidden)"

type patterns struct {
	word, assignment, login, flag *regexp.Regexp
}

var compiled = sync.OnceValue(func() patterns {
	return patterns{
		word: regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`),
		assignment: regexp.MustCompile(
			`([\w.-]+)(\\?["']?[ \t]*[:=][ \t]*)("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[|>][-+]?(?:\r?\n[ \t]+.*)+|[^\r\n]+)`),
		login: regexp.MustCompile(`(://[^/\s:@]*:)[^\s/]+@`),
		flag:  regexp.MustCompile(`(--[\w-]+)( +)([^\s-]\S*)`),
	}
})

var (
	secretWords = []string{
		"password", "passwords", "passwd", "pwd", "pass", "passphrase", "token", "tokens", "secret",
		"credential", "credentials", "apikey", "authorization", "bearer", "dsn", "salt", "htpasswd",
		// Tools hash the content of Secrets into annotations and status fields.
		"checksum", "hash",
	}
	secretSuffixes = []string{"password", "passwd", "token", "secret", "secretkey", "privatekey", "accesskey"}
	// keyQualifiers make a following "key" secret.
	keyQualifiers = []string{"api", "secret", "private", "access", "license", "encryption", "signing", "master", "client", "tls", "ssh", "app", "auth"}
	// referenceWords end a name that only points at a secret, or configures its use.
	referenceWords = []string{
		"name", "names", "namespace", "ref", "refs", "path", "file", "dir", "url", "endpoint", "kind", "type",
		"mode", "seconds", "ttl", "enabled", "audience", "key", "items", "optional", "policy", "version", "group",
	}
	// Controllers select pods by these.
	publicNames = []string{"pod-template-hash", "controller-revision-hash", "controller.kubernetes.io/hash", "existingSecret"}
	// These hold a copy or a digest of a whole object or of Helm values.
	secretNames = []string{
		"kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original", "kapp.k14s.io/original-diff-md5",
		"objectset.rio.cattle.io/applied", "configDigest", "lastAttemptedConfigDigest",
	}
)

type nature int

const (
	plain nature = iota
	secret
	reference
)

func natureOf(name string) nature {
	if slices.Contains(secretNames, name) || strings.HasPrefix(name, "checksum/") {
		return secret
	}
	words := compiled().word.FindAllString(name, -1)
	if len(words) == 0 {
		return plain
	}
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	last := len(words) - 1
	switch {
	case words[last] == "key" && last > 0 && slices.Contains(keyQualifiers, words[last-1]):
		return secret
	case slices.Contains(referenceWords, words[last]) || slices.Contains(publicNames, name):
		return reference
	case slices.ContainsFunc(words, isSecretWord):
		return secret
	}
	return plain
}

func isSecretWord(word string) bool {
	return slices.Contains(secretWords, word) ||
		slices.ContainsFunc(secretSuffixes, func(suffix string) bool { return strings.HasSuffix(word, suffix) })
}

// Under reports whether a value is secret, given the names that lead to it, outermost first.
func Under(names ...string) bool {
	hidden := false
	for _, name := range names {
		hidden = step(hidden, name)
	}
	return hidden
}

func step(hidden bool, name string) bool {
	n := natureOf(name)
	return n == secret || hidden && n != reference
}

// IsFlag reports whether a command-line argument is a flag whose next argument is secret.
func IsFlag(arg any) bool {
	flag, _ := arg.(string)
	return strings.HasPrefix(flag, "-") && !strings.ContainsAny(flag, "= ") && Under(flag)
}

// Text hides the secret parts of a string: a private key, a URL's password, and what follows a
// secret name in a flag, a properties file or embedded YAML.
func Text(s string) string {
	if strings.Contains(s, "PRIVATE KEY-----") {
		return Hidden
	}
	if !strings.ContainsAny(s, ":= ") {
		return s
	}
	p := compiled()
	s = p.login.ReplaceAllString(s, "${1}"+Hidden+"@")
	return hideAfterNames(p.flag, hideAfterNames(p.assignment, s))
}

// hideAfterNames takes a pattern whose groups are a name, a separator and a value.
func hideAfterNames(pattern *regexp.Regexp, s string) string {
	const maxMatches = 10_000
	var out strings.Builder
	// In embedded YAML, "name: DB_PASSWORD" makes the "value" after it secret.
	namedSecret := false
	for range maxMatches {
		m := pattern.FindStringSubmatchIndex(s)
		if m == nil {
			return out.String() + s
		}
		name, value := s[m[2]:m[3]], s[m[6]:m[7]]
		out.WriteString(s[:m[6]])
		if s = s[m[6]:]; Under(name) && !isHarmless(value) || name == "value" && namedSecret {
			out.WriteString(Hidden)
			s = s[len(value):]
		}
		first, _, _ := strings.Cut(value, ",")
		namedSecret = name == "name" && Under(first)
	}
	return out.String() + Hidden
}

func isHarmless(value string) bool {
	return slices.Contains([]string{"", `""`, "''", "true", "false", "null", "{}", "[]"}, strings.TrimSpace(value))
}

// Value returns a copy of a JSON value with its secret parts hidden. names lead to the value.
func Value(v any, names ...string) any {
	return Replace(v, Under(names...), func(_ string, leaf any, wholly bool) any {
		if text, isText := leaf.(string); isText && !wholly {
			return Text(text)
		}
		return Hidden
	})
}

// Replace returns a copy of a JSON value in which replace has stood in for each secret leaf.
// replace gets the leaf's own name, and whether all of it is secret or only a part of its text.
func Replace(v any, hidden bool, replace func(name string, leaf any, wholly bool) any) any {
	return replacer(replace).walk("", v, hidden)
}

type replacer func(name string, leaf any, wholly bool) any

func (r replacer) walk(name string, v any, hidden bool) any {
	switch v := v.(type) {
	case nil, bool:
		return v
	case map[string]any:
		copied := make(map[string]any, len(v))
		for key, child := range v {
			if label, _ := v["name"].(string); key == "value" && label != "" {
				copied[key] = r.walk(label, child, hidden || Under(label))
			} else {
				copied[key] = r.walk(key, child, step(hidden, key))
			}
		}
		return copied
	case []any:
		copied := make([]any, len(v))
		for i, child := range v {
			copied[i] = r.walk(name, child, hidden || i > 0 && IsFlag(v[i-1]))
		}
		return copied
	case string:
		if v == "" || !hidden && Text(v) == v {
			return v
		}
		return r(name, v, hidden)
	}
	if hidden {
		return r(name, v, true)
	}
	return v
}
