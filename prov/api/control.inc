prov_sources += \
	prov/api/eq.c prov/api/eq.h \
	prov/api/hints.c prov/api/hints.h \
	prov/api/info.c prov/api/info.h \
	prov/api/named_av.c prov/api/named_av.h \
	prov/api/offer.h \
	prov/api/resolve.c prov/api/resolve.h \
	prov/api/unsupported.c prov/api/unsupported.h \
	prov/core/address_table.c prov/core/address_table.h \
	prov/core/atomic_ops.c prov/core/atomic_ops.h
