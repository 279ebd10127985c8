//go:build !linux

package lab

import "os/exec"

// dieWithParent has no kernel support here. The child stays in this program's process group or console,
// so Ctrl-C still reaches it; killing this program alone leaves it running.
func dieWithParent(*exec.Cmd) {}
