package oci

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// WriteFiles writes files under dir, all of them or none. It never replaces a file: one that is
// there with the same content is left alone, and one with other content is an error. Any file may
// hold a Secret, so only the user can read what is written.
func WriteFiles(dir string, files []File) error {
	dir = filepath.Clean(dir)
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return writeInto(dir, files)
	}
	// A new folder appears whole, even where the process is killed midway.
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(dir), ".releaseproof-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(staging) }()
	if err := writeInto(staging, files); err != nil {
		return err
	}
	return os.Rename(staging, dir)
}

func writeInto(dir string, files []File) (err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return fmt.Errorf("%w; name a folder", err)
	}
	defer func() { _ = root.Close() }()
	var absent []File
	for _, f := range files {
		info, err := root.Lstat(f.Name)
		if errors.Is(err, fs.ErrNotExist) {
			absent = append(absent, f)
		} else if err != nil || !info.Mode().IsRegular() || !holds(root, f, info.Size()) {
			return fmt.Errorf("%s exists with other content, and is never overwritten; remove it, or name a new folder",
				filepath.Join(dir, f.Name))
		}
	}
	var created []string
	defer func() {
		if err != nil {
			for _, name := range slices.Backward(created) {
				_ = root.Remove(name)
			}
		}
	}()
	for _, f := range absent {
		parts := strings.Split(f.Name, "/")
		for i := 1; i < len(parts); i++ {
			if folder := path.Join(parts[:i]...); root.Mkdir(folder, 0o700) == nil {
				created = append(created, folder)
			}
		}
		out, err := root.OpenFile(f.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		created = append(created, f.Name)
		_, err = out.Write(f.Data)
		if err = errors.Join(err, out.Close()); err != nil {
			return err
		}
	}
	return nil
}

func holds(root *os.Root, f File, size int64) bool {
	if size != int64(len(f.Data)) {
		return false
	}
	data, err := root.ReadFile(f.Name)
	return err == nil && bytes.Equal(data, f.Data)
}

// replaceFile swaps a file's content in one step.
func replaceFile(name string, data []byte) error {
	staging := name + "." + rand.Text()
	err := os.WriteFile(staging, data, 0o600)
	if err == nil {
		err = os.Rename(staging, name)
	}
	if err != nil {
		_ = os.Remove(staging)
	}
	return err
}
