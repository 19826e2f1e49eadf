package atomicfile

import (
	"io/fs"
	"os"
	"slices"
)

// Access is who may use a file.
type Access struct {
	Perm      fs.FileMode
	OwnedLike fs.FileInfo // Nil leaves the file to the user who makes it.
}

// In returns the Access of a file that belongs to the owner of a folder, so
// that a command run as root locks no server out.
func In(dir string, perm fs.FileMode) Access {
	info, _ := os.Stat(dir) // Without the folder, making the file fails.
	// Root's folder that a group may write to, as in Kubernetes, is that group's.
	if uid, gid, known := ownerOf(info); known && os.Geteuid() == 0 && uid == 0 && gid != 0 && info.Mode()&0o020 != 0 {
		perm |= perm >> 3 & 0o070
	}
	return Access{Perm: perm, OwnedLike: info}
}

// CreateNew makes a file that does not exist.
func CreateNew(path string, access Access) (File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, access.Perm)
	if err != nil {
		return nil, err
	}
	_ = file.Chmod(access.Perm) // Undoes the umask, where the file system has modes.
	access.setOwner(path, file.Chown)
	return file, nil
}

// setOwner does what the user may: only root gives a file away, but others can
// pass it to a group of theirs. It makes no call that is needless or must fail,
// since a sandbox may kill the process for one.
func (a Access) setOwner(path string, chown func(uid, gid int) error) {
	made, _ := os.Lstat(path) // Without it, the owner is not known.
	oldUID, oldGID, isKnown := ownerOf(made)
	uid, gid, isWanted := ownerOf(a.OwnedLike)
	if os.Geteuid() != 0 {
		groups, _ := os.Getgroups() // Without them, the group stays.
		uid, isWanted = oldUID, isWanted && slices.Contains(append(groups, os.Getegid()), gid)
	}
	if isKnown && isWanted && (uid != oldUID || gid != oldGID) {
		_ = chown(uid, gid) // Not every file system has owners.
	}
}
