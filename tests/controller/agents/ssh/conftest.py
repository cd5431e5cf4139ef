from support.sshd import new_sshd, user

__all__ = ["new_sshd", "user"]
