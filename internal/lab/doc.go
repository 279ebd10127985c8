// Package lab runs real components on loopback for the tests and the demo: a Kubernetes control plane,
// an OCI registry, and stock programs such as kubectl and cosign. Package labtest ties them to a test.
//
// Two environment variables change where programs come from:
//
//	RELEASEPROOF_LAB_CACHE        the folder they are installed in; by default, releaseproof/lab in the user's cache folder
//	RELEASEPROOF_LAB_KUBERNETES   set to 1.37, builds the control plane from tools/kubernetes even where another is at hand
package lab
