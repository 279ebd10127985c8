// Command kubectl-release_receipts is "kubectl release-receipts".
package main

import "github.com/releaseproof/releaseproof/plugins/releasereceipts"

func main() { releasereceipts.Plugin.Main() }
