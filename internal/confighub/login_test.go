package confighub

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheTokenGoesToItsOwnGatewayAlone(t *testing.T) {
	serve := func(info string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Path != "/api/info" {
				http.NotFound(w, req)
				return
			}
			_, _ = fmt.Fprint(w, info)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	own, other := serve(`{"OCIHost":"oci.own.example","OCIPort":"8443"}`), serve(`{"OCIHost":"oci.other.example","OCIPort":443}`)
	const ownGateway, otherGateway = "oci.own.example:8443", "oci.other.example"
	config := fmt.Sprintf(`{apiVersion: v1, kind: Config, currentContext: own, contexts: [
		{name: own, coordinate: {serverURL: %q}}, {name: other, coordinate: {serverURL: %q}}]}`, own+"/", other)
	hosts := []string{ownGateway, "oci.own.example", otherGateway, hostedGateway + ":443", hostedGateway + ".example", "registry.example"}
	for name, c := range map[string]struct {
		token, server, context, config string
		hasCub                         bool
		// want is the one host that gets a token, and that token.
		want string
	}{
		"nothing":                   {},
		"hosted":                    {token: "env", want: hostedGateway + ":443 env"},
		"as a cub plugin":           {token: "env", server: own, hasCub: true, want: ownGateway + " env"},
		"cub's current context":     {config: config, hasCub: true, want: ownGateway + " cub"},
		"a chosen context":          {config: config, context: "other", hasCub: true, want: otherGateway + " cub"},
		"a token for cub's server":  {token: "env", config: config, want: ownGateway + " env"},
		"an unknown context":        {token: "env", config: config, context: "absent", hasCub: true},
		"a damaged config":          {config: "{", hasCub: true},
		"cub logged in elsewhere":   {server: other, config: config, hasCub: true},
		"variables beat the config": {token: "env", server: other, config: "{", want: otherGateway + " env"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for variable, value := range map[string]string{"CUB_TOKEN": c.token, "CUB_SERVER": c.server, "CUB_CONTEXT": c.context, "CUB_CONFIG": dir, "PATH": dir} {
				t.Setenv(variable, value)
			}
			write := func(wanted bool, name, text string) {
				if !wanted {
					return
				}
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			write(c.config != "", "config.yaml", c.config)
			write(c.hasCub, "cub", "#!/bin/sh\ntest \"$*\" = 'auth get-token' && echo cub\n")
			var given []string
			client := New(t.Context())
			for _, host := range hosts {
				if login, _ := client.Login(t.Context(), host); login != nil && login.Username == "token" {
					given = append(given, host+" "+login.Password)
				}
			}
			if got := strings.Join(given, ", "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
