/* The first process of a booted kernel. It runs the tests and then Boolector, and turns the machine off. */
#include <stdio.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

static void run(const char *program, char **argv) {
    int status = -1;
    fflush(stdout);
    if (fork() == 0) {
        execv(program, argv);
        perror(program);
        _exit(1);
    }
    wait(&status);
    printf("init: %s exited with %d\n", program, WIFEXITED(status) ? WEXITSTATUS(status) : -1);
}

int main(int argc, char **argv) {
    struct utsname system;
    (void)argc;
    if (mount("proc", "/proc", "proc", 0, NULL) || mount("dev", "/dev", "devtmpfs", 0, NULL) || uname(&system)) {
        perror("init");
    } else {
        printf("init: Linux %s on %s, with pages of %ld bytes\n", system.release, system.machine, sysconf(_SC_PAGESIZE));
        run("/tests", argv);
        run("/ppcjit", (char *[]){"ppcjit", "wasm", "boolector.wasm", "--dir", ".", "--", "-d", "factors.smt2", NULL});
    }
    fflush(stdout);
    tcdrain(STDOUT_FILENO);
    return reboot(RB_POWER_OFF);
}
