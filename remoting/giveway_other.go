//go:build !linux

package remoting

func yieldThread() {}
