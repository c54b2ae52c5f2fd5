package eventlog

import "golang.org/x/sys/unix"

func peerOf(socket int) int {
	pid, _ := unix.GetsockoptInt(socket, unix.SOL_LOCAL, unix.LOCAL_PEERPID) // 0 is nobody
	return pid
}

func suspended(pid int) bool {
	const stopped = 4 // SSTOP
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat == stopped
}
