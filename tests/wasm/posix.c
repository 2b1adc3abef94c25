/* Uses the system as ordinary programs do, and prints what it finds. Built natively it gives the expected output. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static const char *error_name(void) {
#define NAME(e) if (errno == e) return #e;
    NAME(EBADF) NAME(EEXIST) NAME(EINVAL) NAME(EISDIR) NAME(ELOOP) NAME(ENOENT) NAME(ENOTDIR) NAME(ENOTEMPTY) NAME(ESPIPE)
    return strerror(errno);
}

static long long show(const char *what, long long result) {
    if (result < 0) printf("%s: %s\n", what, error_name());
    else printf("%s: %lld\n", what, result);
    return result;
}

#define SHOW(call) show(#call, (long long)(call))
#define FAILS(call) show(#call, (call) < 0 ? -1 : 0)

static void files(void) {
    char text[32] = "";
    struct stat status;
    struct iovec parts[] = {{"ab", 2}, {"", 0}, {"cdef", 4}}, halves[] = {{text, 3}, {text + 3, 20}};
    int fd = open("work/file", O_RDWR | O_CREAT | O_EXCL, 0600);
    FAILS(open("work/file", O_RDWR | O_CREAT | O_EXCL, 0600));
    SHOW(writev(fd, parts, 3));
    SHOW(pwrite(fd, "XY", 2, 1));
    SHOW(lseek(fd, 0, SEEK_CUR));
    SHOW(lseek(fd, -100, SEEK_END));
    SHOW(lseek(fd, 0, SEEK_SET));
    SHOW(readv(fd, halves, 2));
    SHOW(pread(fd, text + 6, 2, 4));
    puts(text);
    SHOW(fcntl(fd, F_SETFL, O_APPEND));
    SHOW(lseek(fd, 0, SEEK_SET) + write(fd, "end", 3) + (fcntl(fd, F_GETFL) & O_APPEND ? 100 : 0));
    SHOW(fstat(fd, &status) ? -1 : status.st_size);
    SHOW(ftruncate(fd, 4));
    SHOW(posix_fallocate(fd, 0, 10));
    SHOW(fsync(fd));
    SHOW(futimens(fd, (struct timespec[]){{1000, 0}, {2000, 0}}));
    SHOW(stat("work/file", &status) ? -1 : status.st_mtime + status.st_atime + status.st_size);
    SHOW(poll(&(struct pollfd){fd, POLLIN, 0}, 1, 1000));
    SHOW(isatty(fd));
    SHOW(close(fd));
    SHOW(close(fd));
    fd = open("work/file", O_RDONLY);
    SHOW(write(fd, "x", 1));
    fd = open("work/file", O_WRONLY | O_TRUNC);
    SHOW(read(fd, text, 1));
    SHOW(lseek(fd, 0, SEEK_END));
    FAILS(open("work/absent", O_RDONLY));
    FAILS(open("work/file/below", O_RDONLY));
    FAILS(open("work/file", O_RDONLY | O_DIRECTORY));
    FAILS(open("work", O_WRONLY));
}

static void folders_and_links(void) {
    char target[8] = "", name[300];
    struct stat status;
    struct dirent *entry;
    long count = 0, letters = 0;
    SHOW(mkdir("work/dir", 0700));
    SHOW(mkdir("work/dir", 0700));
    for (int i = 0; i < 200; i++) {
        sprintf(name, "work/dir/%0*d", i % 100 + 3, i);
        close(open(name, O_WRONLY | O_CREAT, 0600));
    }
    for (DIR *dir = opendir("work/dir"); (entry = readdir(dir));) count += entry->d_type == DT_REG, letters += strlen(entry->d_name);
    SHOW(count * 100000 + letters);
    SHOW(rmdir("work/dir"));
    SHOW(unlink("work/dir"));
    SHOW(rename("work/dir", "work/moved"));
    SHOW(rename("work/file", "work/moved"));
    SHOW(link("work/file", "work/moved/hard"));
    SHOW(symlink("../file", "work/moved/soft"));
    SHOW(readlink("work/moved/soft", target, 4));
    puts(target);
    SHOW(stat("work/moved/soft", &status) ? -1 : (long long)status.st_nlink);
    SHOW(lstat("work/moved/soft", &status) ? -1 : S_ISLNK(status.st_mode));
    FAILS(open("work/moved/soft", O_RDONLY | O_NOFOLLOW));
    SHOW(symlink("loop", "work/loop"));
    FAILS(open("work/loop", O_RDONLY));
    SHOW(unlink("work/loop"));
}

static void trailing_slashes(void) {
    struct stat status;
    SHOW(mkdir("work/empty/", 0700));
    SHOW(rename("work/empty/", "work/other"));
    SHOW(rename("work/other", "work/empty//"));
    FAILS(open("work/empty//./../empty/", O_RDONLY));
    FAILS(open("work/file/", O_RDONLY));
    FAILS(open("work/new/", O_WRONLY | O_CREAT, 0600));
    SHOW(stat("work/file/", &status));
    SHOW(unlink("work/file/"));
    SHOW(unlink("work/empty/"));
    SHOW(rename("work/file/", "work/new"));
    SHOW(rename("work/file", "work/new/"));
    SHOW(symlink("file", "work/new/"));
    SHOW(symlink("file", "work/empty/"));
    SHOW(link("work/file", "work/new/"));
    SHOW(rmdir("work/file/"));
    SHOW(rmdir("work/empty/."));
    SHOW(rmdir("work/empty/"));
}

int main(int argc, char **argv) {
    char line[32];
    unsigned char random[2][32];
    struct timespec before, after;
    for (int i = 1; i < argc; i++) puts(argv[i]);
    puts(getenv("GREETING"));
    SHOW(getenv("PATH") == NULL);
    while (fgets(line, sizeof line, stdin)) printf("read %s", line);
    SHOW(lseek(0, 0, SEEK_SET));
    clock_gettime(CLOCK_MONOTONIC, &before);
    SHOW(nanosleep(&(struct timespec){0, 20000000}, NULL));
    clock_gettime(CLOCK_MONOTONIC, &after);
    SHOW((after.tv_sec - before.tv_sec) * 1000000000LL + after.tv_nsec - before.tv_nsec >= 20000000);
    SHOW(time(NULL) > 1600000000);
    SHOW(getentropy(random[0], 32) + getentropy(random[1], 32) + !memcmp(random[0], random[1], 32));
    files();
    folders_and_links();
    trailing_slashes();
    fputs("done\n", stderr);
    return 7;
}
