from archive_server import archives

__all__ = ["archives"]
