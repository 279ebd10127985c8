// Command kubectl-release_pull is "kubectl release-pull".
package main

import "github.com/releaseproof/releaseproof/plugins/releasepull"

func main() { releasepull.Plugin.Main() }
