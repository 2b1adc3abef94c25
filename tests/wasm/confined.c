/* Tries each operation on each of its arguments, as a path from the granted folder, and prints those that succeed. */
#include <stdio.h>
#include <wasi/api.h>

enum { GRANTED = 3, FOLLOW = __WASI_LOOKUPFLAGS_SYMLINK_FOLLOW };

#define TRY(name, call) if (__wasi_##call == 0) printf("%s %s\n", name, path)

int main(int argc, char **argv) {
    __wasi_filestat_t status;
    __wasi_fd_t fd;
    /* A link that the program makes is no better a way out than one that it finds. */
    (void)!__wasi_path_symlink("../secret", GRANTED, "made");
    for (int i = 1; i < argc; i++) {
        const char *path = argv[i];
        TRY("read", path_open(GRANTED, FOLLOW, path, 0, __WASI_RIGHTS_FD_READ, 0, 0, &fd));
        TRY("write", path_open(GRANTED, FOLLOW, path, __WASI_OFLAGS_CREAT | __WASI_OFLAGS_TRUNC, __WASI_RIGHTS_FD_WRITE, 0, 0, &fd));
        TRY("stat", path_filestat_get(GRANTED, FOLLOW, path, &status));
        TRY("touch", path_filestat_set_times(GRANTED, FOLLOW, path, 0, 0, __WASI_FSTFLAGS_MTIM));
        TRY("mkdir", path_create_directory(GRANTED, path));
        TRY("link", path_link(GRANTED, 0, "inside", GRANTED, path));
    }
    const char *path = "up/secret";
    TRY("take", path_link(GRANTED, 0, path, GRANTED, "taken"));
    TRY("move", path_rename(GRANTED, path, GRANTED, "moved"));
    TRY("remove", path_unlink_file(GRANTED, path));
    return 0;
}
