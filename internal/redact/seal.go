package redact

import "strings"

// SealPrefix starts the markers that stand in for secret values in a capture.
const SealPrefix = "(hidden:"

const uncompared = SealPrefix + " not compared)"

// IsUncompared reports whether a live value is a marker that says nothing about the release.
func IsUncompared(text string) bool { return strings.Contains(text, uncompared) }
