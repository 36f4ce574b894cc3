/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between distributions in advice about the module. Free results with g_free(). */
#ifndef PP_RECORD_MODULE_DISTRIBUTION_H
#define PP_RECORD_MODULE_DISTRIBUTION_H

/* The name of the package that has the headers of this kernel. */
char *pp_headers_package(const char *release);

/* Where DKMS keeps its builds. */
char *pp_dkms_tree(const char *release);

/* The certificate of the key that DKMS signs modules with. */
char *pp_dkms_certificate(const char *release);

#endif
