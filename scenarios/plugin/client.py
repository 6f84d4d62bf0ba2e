import os
import socket


def ask(line, timeout=None):
    address = os.environ["PRINTER_HOST"], int(os.environ["PRINTER_PORT"])
    with socket.create_connection(address, timeout) as printer:
        printer.sendall(f"{line}\n".encode())
        return printer.makefile().readline().strip()
