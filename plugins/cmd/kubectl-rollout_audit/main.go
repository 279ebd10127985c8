// Command kubectl-rollout_audit is "kubectl rollout-audit".
package main

import "github.com/releaseproof/releaseproof/plugins/rolloutaudit"

func main() { rolloutaudit.Plugin.Main() }
