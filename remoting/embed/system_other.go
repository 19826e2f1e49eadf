//go:build !unix

package embed

func openFilesAllowed() int { return 0 }

func checkWritable(string) error { return nil }
