prov_sources += \
	prov/tcp/admission.c prov/tcp/admission.h \
	prov/tcp/confirm.c prov/tcp/confirm.h \
	prov/tcp/dial.c prov/tcp/dial.h \
	prov/tcp/events.c prov/tcp/events.h \
	prov/tcp/link.c prov/tcp/link.h \
	prov/tcp/listener.c prov/tcp/listener.h \
	prov/tcp/progress.c prov/tcp/progress.h \
	prov/tcp/proof.c prov/tcp/proof.h \
	prov/tcp/receive.c prov/tcp/receive.h \
	prov/tcp/send.c prov/tcp/send.h \
	prov/tcp/settings.c prov/tcp/settings.h \
	prov/tcp/socket.c prov/tcp/socket.h \
	prov/tcp/tcp.h \
	prov/tcp/transport.c \
	prov/tcp/wire.h
