//go:build !unix

package main

func openFilesAllowed() int { return 0 }
