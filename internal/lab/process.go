package lab

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// process is a child that does not outlive this program.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error // set once exited is closed
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	dieWithParent(cmd)
	p := &process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that started it ends, not the process, and Go ends threads
		// that other goroutines left locked. Holding this one until the child exits keeps it alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// kill skips a graceful shutdown, which takes kube-apiserver up to a minute and saves nothing of worth.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only when the process has already exited
	<-p.exited
}

// output runs a command to its end and returns its standard output. An error carries its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	p, err := startProcess(cmd)
	if err != nil {
		return "", err
	}
	<-p.exited
	if p.err != nil {
		return stdout.String(), fmt.Errorf("%s %s: %w: %s",
			filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), p.err, lastLines(stderr.String()))
	}
	return stdout.String(), nil
}

// server is a long-running process that writes to a log file.
type server struct {
	*process
	name string
	log  string
}

func startServer(cmd *exec.Cmd, name, logPath string) (*server, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	p, err := startProcess(cmd)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return &server{process: p, name: name, log: logPath}, nil
}

// logTail is quoted in errors because a test's folder is gone by the time anyone reads them.
func (s *server) logTail() string {
	text, err := os.ReadFile(s.log)
	if err != nil {
		return err.Error()
	}
	return lastLines(string(text))
}

func lastLines(text string) string {
	const keep = 15
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
