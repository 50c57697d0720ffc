#include "query/sandbox.h"

#include "base/vec.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#define LOADER "/lib64/ld-linux-x86-64.so.2"
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#define LOADER "/lib/ld-linux-aarch64.so.1"
#else
#error "The sandbox does not know this architecture's system calls"
#endif

#define OWN_CGROUP "/proc/self/cgroup"

// Landlock's interface, which is newer than the headers of the systems that Calve is built on.
enum { LANDLOCK_ASK_VERSION = 1, LANDLOCK_PATH_RULE = 1, LANDLOCK_PORT_RULE = 2 };
enum { MAY_EXECUTE = 1, MAY_READ_FILE = 4, MAY_LIST = 8, MAY_BIND = 1, MAY_CONNECT = 2 };
enum { VERSION_WITH_TRUNCATE = 3, VERSION_WITH_PORTS = 4, VERSION_WITH_SCOPES = 6 };
enum { FIRST_FILE_RIGHTS = 0x1fff, FILE_RIGHTS_WITH_TRUNCATE = 0x7fff, ALL_SCOPES = 3 };

typedef struct {
    uint64_t files;
    uint64_t network;
    uint64_t scopes;
} landlock_ruleset;

typedef struct __attribute__((packed)) {
    uint64_t rights;
    int32_t fd;
} landlock_path;

typedef struct {
    uint64_t rights;
    uint64_t port;
} landlock_port;

enum { EXIT_NOT_CONFINED = 126, EXIT_NOT_STARTED = 127 };

static long landlock_version(void) {
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_ASK_VERSION);
}

static bool has_seccomp(void) {
    return prctl(PR_GET_SECCOMP) >= 0;
}

const char *sandbox_shortfall(void) {
    if (!has_seccomp())
        return "this kernel has no seccomp, so only DuckDB keeps queries from starting programs";
    if (landlock_version() < 1)
        return "this kernel has no Landlock, so only DuckDB keeps queries from files and ports";
    if (landlock_version() < VERSION_WITH_PORTS)
        return "this kernel's Landlock has no network rules, so only DuckDB keeps queries from "
               "other ports";
    return NULL;
}

// A path that this system lacks needs no rule.
static void allow_path(int ruleset, const char *path, uint64_t rights) {
    landlock_path rule = {rights, open(path, O_PATH | O_CLOEXEC)};
    if (rule.fd < 0)
        return;
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_PATH_RULE, &rule, 0);
    close(rule.fd);
}

// Leaves *out alone if the kernel has no Landlock.
static status make_ruleset(const sandbox_options *options, int *out, error *err) {
    long version = landlock_version();
    if (version < 1)
        return OK;
    landlock_ruleset handled = {
        .files = version >= VERSION_WITH_TRUNCATE ? FILE_RIGHTS_WITH_TRUNCATE : FIRST_FILE_RIGHTS,
        .network = version >= VERSION_WITH_PORTS ? MAY_BIND | MAY_CONNECT : 0,
        .scopes = version >= VERSION_WITH_SCOPES ? ALL_SCOPES : 0,
    };
    *out = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (*out < 0)
        return fail_errno(err, errno, "cannot confine the query");
    static const char *const readable[] = {
        "/lib",         "/lib64",           "/usr/lib",       "/usr/lib64",
        "/dev/urandom", "/etc/ld.so.cache", "/sys/fs/cgroup", "/sys/devices/system/cpu"};
    for (size_t i = 0; i < COUNT_OF(readable); i++)
        allow_path(*out, readable[i], MAY_READ_FILE);
    allow_path(*out, options->directory, MAY_READ_FILE | MAY_LIST);
    allow_path(*out, options->arguments[0], MAY_READ_FILE | MAY_EXECUTE);
    allow_path(*out, LOADER, MAY_READ_FILE | MAY_EXECUTE);
    if (handled.network)
        syscall(SYS_landlock_add_rule, *out, LANDLOCK_PORT_RULE,
                &(landlock_port){MAY_CONNECT, options->port}, 0);
    return OK;
}

typedef VEC(struct sock_filter) filter;

#define LOAD(member)                                                                               \
    ((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member)))
#define JUMP(test, value, if_so, if_not)                                                           \
    ((struct sock_filter)BPF_JUMP(BPF_JMP | (test) | BPF_K, value, if_so, if_not))
#define ANSWER(action) ((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action))
#define ALLOW ANSWER(SECCOMP_RET_ALLOW)
#define REFUSE(errno_value) ANSWER(SECCOMP_RET_ERRNO | (errno_value))

// What a query engine needs of the kernel, whatever the arguments.
// The filter is in place before the program starts, so it is Landlock that limits execve.
// clang-format off
static const int allowed_calls[] = {
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_openat, SYS_close,
    SYS_lseek, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat,
    SYS_readlinkat, SYS_getdents64, SYS_getcwd, SYS_fcntl, SYS_fsync, SYS_fdatasync, SYS_pipe2,
    SYS_eventfd2, SYS_ppoll, SYS_pselect6, SYS_dup, SYS_dup3, SYS_mmap, SYS_munmap, SYS_mremap,
    SYS_mprotect, SYS_madvise, SYS_brk, SYS_futex, SYS_set_robust_list, SYS_set_tid_address,
    SYS_rseq, SYS_sched_yield, SYS_sched_getaffinity, SYS_getcpu, SYS_nanosleep,
    SYS_clock_nanosleep, SYS_restart_syscall, SYS_rt_sigaction, SYS_rt_sigprocmask,
    SYS_rt_sigreturn, SYS_sigaltstack, SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday,
    SYS_getrandom, SYS_getrusage, SYS_getpid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid,
    SYS_getegid, SYS_uname, SYS_sysinfo, SYS_connect, SYS_recvfrom, SYS_recvmsg, SYS_shutdown,
    SYS_getsockopt, SYS_setsockopt, SYS_getsockname, SYS_getpeername, SYS_execve, SYS_exit,
    SYS_exit_group,
#ifdef __x86_64__
    SYS_arch_prctl, SYS_access, SYS_open, SYS_stat, SYS_lstat, SYS_readlink, SYS_poll, SYS_select,
    SYS_pipe, SYS_time,
#endif
};
// clang-format on

static void add_rules(filter *f, const struct sock_filter *rules, size_t count) {
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(f, rules[i]);
}

#define ADD_RULES(f, ...)                                                                          \
    add_rules(f, (struct sock_filter[]){__VA_ARGS__},                                              \
              COUNT_OF(((struct sock_filter[]){__VA_ARGS__})))

static void make_filter(filter *f) {
    ADD_RULES(f, LOAD(arch), JUMP(BPF_JEQ, OWN_ARCHITECTURE, 1, 0),
              ANSWER(SECCOMP_RET_KILL_PROCESS), LOAD(nr));
    for (size_t i = 0; i < COUNT_OF(allowed_calls); i++)
        ADD_RULES(f, JUMP(BPF_JEQ, allowed_calls[i], 0, 1), ALLOW);
    // Threads, but no processes.
    ADD_RULES(f, JUMP(BPF_JEQ, SYS_clone, 0, 4), LOAD(args[0]), JUMP(BPF_JSET, CLONE_THREAD, 0, 1),
              ALLOW, REFUSE(EPERM));
    // Reading limits, but not setting them.
    ADD_RULES(f, JUMP(BPF_JEQ, SYS_prlimit64, 0, 4), LOAD(args[2]), JUMP(BPF_JEQ, 0, 0, 1), ALLOW,
              REFUSE(EPERM));
    // Fast open connects without asking Landlock.
    ADD_RULES(f, JUMP(BPF_JEQ, SYS_sendto, 0, 4), LOAD(args[3]), JUMP(BPF_JSET, MSG_FASTOPEN, 1, 0),
              ALLOW, REFUSE(EPERM));
    // A pair of streams, unlike a pair for datagrams, cannot be turned towards another socket.
    ADD_RULES(f, JUMP(BPF_JEQ, SYS_socketpair, 0, 4), LOAD(args[1]),
              JUMP(BPF_JSET, ~(uint32_t)(SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC), 1, 0), ALLOW,
              REFUSE(EPERM));
    // TCP over IPv4 alone, which also rules out looking names up.
    ADD_RULES(f, JUMP(BPF_JEQ, SYS_socket, 0, 10), LOAD(args[0]), JUMP(BPF_JEQ, AF_INET, 0, 7),
              LOAD(args[1]),
              (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K,
                                           ~(uint32_t)(SOCK_NONBLOCK | SOCK_CLOEXEC)),
              JUMP(BPF_JEQ, SOCK_STREAM, 0, 4), LOAD(args[2]), JUMP(BPF_JEQ, 0, 1, 0),
              JUMP(BPF_JEQ, IPPROTO_TCP, 0, 1), ALLOW, REFUSE(EPERM));
    // Libraries take this for an older kernel, and fall back on the calls above.
    ADD_RULES(f, REFUSE(ENOSYS));
}

typedef struct {
    int pipes[3][2]; // By the child's descriptor: the end to read, and the end to write.
    int ruleset;
    filter calls;
    pid_t parent;
} launch;

static void launch_release(launch *l) {
    for (size_t i = 0; i < COUNT_OF(l->pipes); i++) {
        sandbox_close_pipe(&l->pipes[i][0]);
        sandbox_close_pipe(&l->pipes[i][1]);
    }
    sandbox_close_pipe(&l->ruleset);
    vec_release(&l->calls);
}

static bool set_limit(int resource, rlim_t value) {
    return setrlimit(resource, &(struct rlimit){value, value}) == 0;
}

static bool take_pipes(const launch *l) {
    return dup2(l->pipes[0][0], STDIN_FILENO) >= 0 && dup2(l->pipes[1][1], STDOUT_FILENO) >= 0 &&
           dup2(l->pipes[2][1], STDERR_FILENO) >= 0;
}

// DuckDB sizes itself by its control group, and only the child can name that file.
static bool enter_ruleset(int ruleset) {
    allow_path(ruleset, OWN_CGROUP, MAY_READ_FILE);
    return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

static bool confine_self(const sandbox_options *options, const launch *l) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != l->parent || !take_pipes(l))
        return false;
    if (chdir("/") != 0 || setsid() < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return false;
    if (l->ruleset >= 0 && !enter_ruleset(l->ruleset))
        return false;
    closefrom(STDERR_FILENO + 1);
    open(OWN_CGROUP, O_PATH); // The rule holds only while the kernel remembers the file.
    if (!set_limit(RLIMIT_CORE, 0) || !set_limit(RLIMIT_FSIZE, 0) ||
        !set_limit(RLIMIT_DATA, options->memory_bytes))
        return false;
    struct sock_fprog program = {(unsigned short)l->calls.len, l->calls.items};
    return !has_seccomp() || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

// The copy of a process with many threads may only make system calls.
static _Noreturn void become_child(const sandbox_options *options, const launch *l) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (!confine_self(options, l))
        _exit(EXIT_NOT_CONFINED);
    execve(options->arguments[0], (char *const *)options->arguments, (char *[]){NULL});
    _exit(EXIT_NOT_STARTED);
}

static int keep_end(int *end) {
    int kept = *end;
    *end = -1;
    fcntl(kept, F_SETFL, O_NONBLOCK);
    return kept;
}

status sandbox_start(const sandbox_options *options, sandbox *out, error *err) {
    SCOPED(launch_release)
    launch l = {.pipes = {{-1, -1}, {-1, -1}, {-1, -1}}, .ruleset = -1, .parent = getpid()};
    for (size_t i = 0; i < COUNT_OF(l.pipes); i++) {
        if (pipe2(l.pipes[i], O_CLOEXEC) != 0)
            return fail_errno(err, errno, "cannot make a pipe");
    }
    TRY(make_ruleset(options, &l.ruleset, err));
    make_filter(&l.calls);
    pid_t pid = fork();
    if (pid < 0)
        return fail_errno(err, errno, "cannot start %s", options->arguments[0]);
    if (pid == 0)
        become_child(options, &l);
    *out = (sandbox){pid, keep_end(&l.pipes[0][1]), keep_end(&l.pipes[1][0]),
                     keep_end(&l.pipes[2][0])};
    return OK;
}

void sandbox_close_pipe(int *end) {
    if (*end >= 0)
        close(*end);
    *end = -1;
}

int sandbox_wait(sandbox *child) {
    int ending = 0;
    while (waitpid(child->pid, &ending, 0) < 0 && errno == EINTR)
        continue;
    child->pid = 0;
    sandbox_close_pipe(&child->input);
    sandbox_close_pipe(&child->output);
    sandbox_close_pipe(&child->errors);
    return ending;
}

void sandbox_kill(sandbox *child) {
    if (!child->pid)
        return;
    kill(child->pid, SIGKILL);
    sandbox_wait(child);
}
