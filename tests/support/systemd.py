"""Applies those of a systemd unit's restrictions that need no systemd."""

import ctypes
import functools
import subprocess

PR_SET_NO_NEW_PRIVS, PR_SET_MDWE, REFUSE_EXEC_GAIN = 38, 65, 1
KILL_PROCESS, ALLOW = 0x80000000, 0x7FFF0000


@functools.cache
def system_calls(name):
    """The calls in a group such as @system-service, or the one call named."""
    if not name.startswith("@"):
        return {name}
    listing = subprocess.check_output(["systemd-analyze", "syscall-filter", name], text=True)
    members = [line.strip() for line in listing.splitlines()[1:]]
    return set().union(*(system_calls(each) for each in members if each and each[0] != "#"))


class Unit:
    def __init__(self, path):
        self.settings = [line.partition("=")[::2] for line in path.read_text().splitlines()]

    def values(self, key):
        return [value for name, value in self.settings if name == key]

    def allowed_calls(self):
        allowed = set()
        for value in self.values("SystemCallFilter"):
            named = set().union(*map(system_calls, value.removeprefix("~").split()))
            allowed = allowed - named if value.startswith("~") else allowed | named
        return allowed

    def restrictor(self):
        """For `preexec_fn`. A forbidden call kills, so that none fails unnoticed."""
        libc, seccomp = ctypes.CDLL(None), ctypes.CDLL("libseccomp.so.2")
        seccomp.seccomp_init.restype = ctypes.c_void_p
        rules = ctypes.c_void_p(seccomp.seccomp_init(KILL_PROCESS))
        for name in self.allowed_calls():
            number = seccomp.seccomp_syscall_resolve_name(name.encode())
            if number >= 0:  # Else it is another architecture's.
                assert seccomp.seccomp_rule_add(rules, ALLOW, number, 0) == 0

        def restrict():
            assert libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
            if self.values("MemoryDenyWriteExecute") == ["yes"]:
                libc.prctl(PR_SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0)  # From Linux 6.3.
            assert seccomp.seccomp_load(rules) == 0

        return restrict
