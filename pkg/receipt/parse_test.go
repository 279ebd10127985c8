package receipt

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"testing"
)

// The short cuts must read nothing that encoding/json would read otherwise.
func FuzzShortCutsAgreeWithJSON(f *testing.F) {
	log, err := os.ReadFile("testdata/v1/receipts.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	for line := range bytes.FieldsSeq(log) {
		b := ownBundle(line)
		if b == nil {
			f.Fatal("a line that Sign wrote takes the slow way")
		}
		f.Add(line)
		f.Add(bytes.Replace(line, []byte(`"payload":"`), []byte("\"payload\":\"\r"), 1))
		f.Add(b.Envelope.Payload)
	}
	f.Add([]byte(`{"predicate":{"sequence":1,"report":{},"sequence":2}}`))
	f.Add([]byte(`{"predicate":{"report":"cut"},"other":{"a":1,"report":{}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var whole bundle
		if b := ownBundle(data); b != nil && (json.Unmarshal(data, &whole) != nil ||
			!bytes.Equal(b.Envelope.Payload, whole.Envelope.Payload) || !bytes.Equal(b.Envelope.Signatures[0].Sig, whole.Envelope.Signatures[0].Sig)) {
			t.Errorf("the bundles differ: %+v and %+v", b, whole)
		}
		var want statement
		wantErr := json.Unmarshal(data, &want)
		got, err := parseStatement(data)
		got.Predicate.Report = bytes.TrimSpace(got.Predicate.Report)
		if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v, %v", got, err, want, wantErr)
		}
	})
}
