package redact

import "strings"

// SealPrefix starts the markers that stand in for secret values in a capture.
const SealPrefix = "(hidden: "

// Uncompared starts a marker that says nothing about the release at hand.
const Uncompared = SealPrefix + "not compared"

// IsUncompared reports whether a live value is, or holds, such a marker.
func IsUncompared(text string) bool { return strings.Contains(text, Uncompared) }
