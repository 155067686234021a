// SPDX-License-Identifier: MIT
/*
 * For the static command. Debian's libmicrohttpd starts GnuTLS in a constructor, though the command
 * speaks only plain HTTP. scripts/portable points its other calls of GnuTLS at abort().
 */
int gnutls_global_init(void);
void gnutls_global_deinit(void);

int gnutls_global_init(void)
{
	return 0;
}

void gnutls_global_deinit(void)
{
}
