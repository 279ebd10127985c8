package report_test

import (
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/releaseproof/releaseproof/pkg/report"
)

// Read what a command printed with -o json.
func Example() {
	printed := `{"apiVersion": "releaseproof.dev/v1", "kind": "Report", "command": "rollout-audit", "result": "fail",
	  "checks": [{"id": "drift", "result": "fail", "message": "1 of 9 objects differs"}],
	  "findings": [{"check": "drift", "result": "fail", "type": "changed", "path": "spec.replicas",
	    "object": {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "web"}}]}`
	var r report.Report
	if err := json.Unmarshal([]byte(printed), &r); err != nil {
		log.Fatal(err)
	}
	fmt.Println("drift:", r.ResultOf(report.CheckDrift), "signature:", r.ResultOf(report.CheckSignature))
	for _, f := range r.Findings {
		if !f.Result.Holds() {
			fmt.Println(f.Object, f.Type, f.Path)
		}
	}
	// Output:
	// drift: fail signature: not-run
	// Deployment shop/web changed spec.replicas
}

// A check that could not be made blocks the report, whatever else passed.
func ExampleReport_Finish() {
	r := report.New("smoke-test", time.Now())
	r.Record("checkout", "an order went through")
	r.Record("payments", "the provider did not answer", report.Finding{
		Result: report.Blocked, Type: report.TypeUnread, Message: "no answer within 10s",
	})
	r.Finish()
	fmt.Println(r.Result, "-", r.Summary)
	// Output: blocked - payments: the provider did not answer
}
