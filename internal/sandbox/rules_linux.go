package sandbox

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

const socketTypeBits = 0xf

// commonRules close what neither namespaces nor Landlock do. A kind's own rules
// come first.
func commonRules() []rule {
	return []rule{
		// A read-only mount does not stop a connection to a socket in it. A pair
		// of streams is only a pipe, but a datagram socket can send to any path.
		on(permit, unix.SYS_SOCKETPAIR).where(0, unix.AF_UNIX).whereBits(1, socketTypeBits, unix.SOCK_STREAM),
		on(permit, unix.SYS_SOCKETPAIR).where(0, unix.AF_UNIX).whereBits(1, socketTypeBits, unix.SOCK_SEQPACKET),
		on(refuse(unix.EACCES), unix.SYS_SOCKET, unix.SYS_SOCKETPAIR),

		// A filter sees neither a ring's operations nor clone3's flags. Programs
		// fall back on older calls when these seem to be missing.
		on(refuse(unix.ENOSYS), unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER, unix.SYS_CLONE3),

		// A new user namespace would give capabilities back.
		on(refuse(unix.EPERM), unix.SYS_CLONE, unix.SYS_UNSHARE).whereBits(0, unix.CLONE_NEWUSER, unix.CLONE_NEWUSER),

		// The user's keyrings, and parts of the kernel that trust user 0.
		on(refuse(unix.EPERM), unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SETNS, unix.SYS_BPF,
			unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_SYSLOG),
	}
}

// bubblewrapRules permit the sockets that a network namespace contains, so a
// command can talk to a server of its own. Chromium needs to listen on a Unix
// socket, which is harmless where a forwarder lets none connect.
func bubblewrapRules(routed bool) []rule {
	rules := internetRules()
	if routed {
		rules = append(rules, on(permit, unix.SYS_SOCKET).where(0, unix.AF_UNIX).whereBits(1, socketTypeBits, unix.SOCK_STREAM))
	}
	return append(rules, commonRules()...)
}

func internetRules() []rule {
	return []rule{
		on(permit, unix.SYS_SOCKET).where(0, unix.AF_INET),
		on(permit, unix.SYS_SOCKET).where(0, unix.AF_INET6),
		on(permit, unix.SYS_SOCKET).where(0, unix.AF_NETLINK).where(2, unix.NETLINK_ROUTE),
	}
}

// landlockRules stand in for the namespaces that Landlock lacks.
func landlockRules(abi, supervisor int) []rule {
	return slices.Concat(processRules(supervisor), attributeRules(), truncationRules(abi), commonRules(), []rule{
		on(refuse(unix.EACCES), unix.SYS_CONNECT, unix.SYS_BIND),
		// Queues and memory that the user's other processes share.
		on(refuse(unix.ENOSYS), unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP,
			unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
			unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK),
		// A watch needs no right to read, and tells the names in a hidden folder.
		on(refuse(unix.ENOSYS), unix.SYS_INOTIFY_ADD_WATCH, unix.SYS_FANOTIFY_INIT),
	})
}

// processRules keep a command in the supervisor's session but out of its group.
// That is how the referee tells the command's processes from all others.
func processRules(supervisor int) []rule {
	const ioprioWhoProcess = 1
	byPID := []uint32{
		unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO,
		unix.SYS_PRLIMIT64, unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETPARAM,
		unix.SYS_SCHED_SETATTR, unix.SYS_MIGRATE_PAGES, unix.SYS_MOVE_PAGES,
	}
	return []rule{
		on(refuse(unix.EPERM), unix.SYS_SETSID, unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV),
		on(refuse(unix.EPERM), unix.SYS_SETPGID).where(1, uint32(supervisor)),
		on(permit, byPID...).where(0, 0),
		on(refer, byPID...),
		on(permit, unix.SYS_SETPRIORITY).where(0, unix.PRIO_PROCESS).where(1, 0),
		on(permit, unix.SYS_IOPRIO_SET).where(0, ioprioWhoProcess).where(1, 0),
		on(refuse(unix.EPERM), unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_SET),
		on(refuse(unix.ENOSYS), unix.SYS_PIDFD_OPEN, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_PIDFD_GETFD),
		// A file's owner is sent a signal when the file is ready.
		on(refuse(unix.EPERM), unix.SYS_FCNTL).where(1, unix.F_SETOWN),
		on(refuse(unix.EPERM), unix.SYS_FCNTL).where(1, unix.F_SETOWN_EX),
	}
}

// attributeRules cover the changes to a file that Landlock does not see.
func attributeRules() []rule {
	const fionbio, fionclex, fioclex = 0x5421, 0x5450, 0x5451
	rules := []rule{
		on(refer, slices.Sorted(maps.Keys(attributeCalls))...),
		on(refuse(unix.ENOSYS), oldTimeCalls...),
		on(refuse(unix.EOPNOTSUPP), unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
			unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR),
	}
	// Each file system has requests that change a file opened only for reading.
	for _, request := range []uint32{unix.TIOCINQ, fionbio, fionclex, fioclex, unix.FS_IOC_GETFLAGS, unix.FICLONE} {
		rules = append(rules, on(permit, unix.SYS_IOCTL).where(1, request))
	}
	return append(rules, on(refuse(unix.ENOTTY), unix.SYS_IOCTL))
}

// truncationRules are for Landlock before Linux 6.2, which lets a file be
// truncated by any way that does not open it for writing.
func truncationRules(abi int) []rule {
	if abi >= 3 {
		return nil
	}
	rules := []rule{on(refuse(unix.EACCES), unix.SYS_TRUNCATE), on(refuse(unix.ENOSYS), unix.SYS_OPENAT2)}
	for call, flags := range openFlagsArgument {
		for _, mode := range []uint32{unix.O_RDONLY, unix.O_ACCMODE} {
			rules = append(rules, on(refuse(unix.EACCES), call).whereBits(flags, unix.O_ACCMODE|unix.O_TRUNC, mode|unix.O_TRUNC))
		}
	}
	return rules
}
