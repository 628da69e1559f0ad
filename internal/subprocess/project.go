package subprocess

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// projectFolders returns dir and the folders above it that belong to the same project, the nearest first. The project is
// the git repository. Outside one, it ends at the first folder with a package's manifest or an evals folder, or at the working folder.
func projectFolders(dir string) []string {
	var folders []string
	for dir, _ = filepath.Abs(dir); !slices.Contains(folders, dir); dir = filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	having := func(names ...string) int {
		return slices.IndexFunc(folders, func(folder string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return exists(filepath.Join(folder, name)) })
		})
	}
	top := having(".git")
	if top < 0 {
		working, _ := os.Getwd()
		top = max(0, having("pyproject.toml", "requirements.txt", "package.json", "evals"), slices.Index(folders, working))
	}
	return folders[:top+1]
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// projectPython returns the interpreter of the .venv nearest to one of dirs. It returns "" if there is none, or if
// the user has chosen an environment by activating it.
func projectPython(dirs ...string) string {
	if conda := os.Getenv("CONDA_DEFAULT_ENV"); os.Getenv("VIRTUAL_ENV") != "" || conda != "" && conda != "base" {
		return ""
	}
	python := "bin/python"
	if runtime.GOOS == "windows" {
		python = "Scripts/python.exe"
	}
	for _, dir := range dirs {
		if dir == "" {
			continue
		}
		for _, folder := range projectFolders(dir) {
			if path := filepath.Join(folder, ".venv", python); isFile(path) {
				return path
			}
		}
	}
	return ""
}

// findModule returns the file of a Python module in the project, and the folder that it is imported from.
// If only its package is there, file is empty. Both are empty if neither is.
func findModule(module, dir string) (file, root string) {
	path := filepath.Join(strings.Split(module, ".")...)
	for _, folder := range projectFolders(dir) {
		for _, root := range []string{folder, filepath.Join(folder, "src")} {
			for _, file := range []string{filepath.Join(root, path, "__init__.py"), filepath.Join(root, path+".py")} {
				if isFile(file) {
					return file, root
				}
			}
		}
	}
	if i := strings.LastIndexByte(module, '.'); i >= 0 {
		_, root = findModule(module[:i], dir)
	}
	return "", root
}
