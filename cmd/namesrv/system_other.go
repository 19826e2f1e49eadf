//go:build !unix

package main

func openFilesAllowed() int { return 0 }

func checkWritable(string) error { return nil }
