package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// listed is a package as `go list` gives it.
type listed struct {
	Dir, ImportPath   string
	GoFiles, CgoFiles []string
	ImportMap         map[string]string
	DepOnly           bool
}

// checkTypes type-checks packages as they are built on a Mac. `go vet` would need Apple's headers for cgo.
// Here anything that comes from C goes unchecked, and all else is checked against the libraries' own sources.
func checkTypes(pattern string) error {
	list := exec.Command("go", "list", "-deps", "-json=Dir,ImportPath,GoFiles,CgoFiles,ImportMap,DepOnly", pattern)
	list.Env, list.Stderr = append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=1"), os.Stderr
	output, err := list.Output()
	if err != nil {
		return fmt.Errorf("listing the packages for macOS: %w", err)
	}
	c, ours := checker{files: token.NewFileSet(), checked: map[string]*types.Package{"unsafe": types.Unsafe}}, 0
	for packages := json.NewDecoder(bytes.NewReader(output)); packages.More(); {
		var p listed
		if err := packages.Decode(&p); err != nil {
			return err
		}
		if c.checked[p.ImportPath] == nil {
			c.check(&p)
		}
		if !p.DepOnly {
			ours++
		}
	}
	if len(c.errs) == 0 {
		fmt.Printf("%d packages type-check for darwin/arm64\n", ours)
	}
	return errors.Join(c.errs...)
}

type checker struct {
	files   *token.FileSet
	checked map[string]*types.Package
	errs    []error
}

// check takes a package after those that it imports. Of a library, only the declarations count.
func (c *checker) check(p *listed) {
	var files []*ast.File
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		file, err := parser.ParseFile(c.files, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			c.errs = append(c.errs, err)
			continue
		}
		files = append(files, file)
	}
	config := types.Config{
		FakeImportC: true, IgnoreFuncBodies: p.DepOnly, Sizes: types.SizesFor("gc", "arm64"),
		Importer: importer(func(path string) *types.Package { return c.checked[cmp.Or(p.ImportMap[path], path)] }),
		Error: func(err error) {
			if fromC := len(p.CgoFiles) > 0 && strings.Contains(err.Error(), "invalid type"); !p.DepOnly && !fromC {
				c.errs = append(c.errs, err)
			}
		},
	}
	c.checked[p.ImportPath], _ = config.Check(p.ImportPath, c.files, files, nil) // Error has had them all
}

type importer func(path string) *types.Package

func (find importer) Import(path string) (*types.Package, error) { return find(path), nil }
