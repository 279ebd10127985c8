package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/releaseproof/releaseproof/internal/lab/labtest"
)

func TestTheReadmesFirstAuditPrintsWhatItShows(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join("..", "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	// The block's first line installs, which has a test of its own.
	blocks := regexp.MustCompile("(?s)```sh\nmake install[^\n]*\n(.*?)```.*?```text\n(.*?)```").FindStringSubmatch(string(readme))
	if blocks == nil {
		t.Fatal("the README has no first audit")
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-c", blocks[1])
	path := []string{labtest.Binaries(t), filepath.Dir(labtest.Tool(t, "kubectl")), "/usr/bin", "/bin"}
	cmd.Dir, cmd.Env = "..", []string{"HOME=" + t.TempDir(), "PATH=" + strings.Join(path, ":")}
	out, _ := cmd.CombinedOutput()
	for shown := range strings.SplitSeq(blocks[2], "…\n") {
		if !strings.Contains(string(out), shown) || cmd.ProcessState.ExitCode() != 1 {
			t.Errorf("exit code %d, want 1 and\n%s\nin\n%s", cmd.ProcessState.ExitCode(), shown, out)
		}
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	pages, _ := fs.Glob(os.DirFS(".."), "*.md")
	manual, _ := fs.Glob(os.DirFS(".."), "docs/*.md")
	link, punctuation := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile("[^a-z0-9 #\n-]")
	for _, page := range append(pages, manual...) {
		path := filepath.Join("..", page)
		text, _ := os.ReadFile(path)
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			content, _ := os.ReadFile(target)
			headings := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(string(content)), ""), " ", "-")
			if _, err := os.Stat(target); err != nil || match[2] != "" && !strings.Contains(headings, "#-"+match[2]+"\n") {
				t.Errorf("%s: %s leads nowhere", page, match[0])
			}
		}
	}
}
