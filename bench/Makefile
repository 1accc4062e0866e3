# Builds the load generator, the peer servers, the link emulator and a TLS certificate. bench/run and bench/transfers
# invoke it.
BUILD_DIR := ../build/bench
NETTY_MODULES := buffer codec common handler resolver transport
JARS := $(NETTY_MODULES:%=/usr/share/java/netty-%.jar)

all: $(BUILD_DIR)/load $(BUILD_DIR)/uv_peer $(BUILD_DIR)/netty_peer.jar $(BUILD_DIR)/cert.pem
transfers: $(BUILD_DIR)/link_emulator $(BUILD_DIR)/cert.pem
.PHONY: all transfers

$(BUILD_DIR):
	mkdir -p $@

$(BUILD_DIR)/load: $(wildcard load/*) | $(BUILD_DIR)
	g++ -std=c++23 -O3 -march=native -Wall -Wextra -Wconversion load/*.cpp -o $@ -lssl -lcrypto

$(BUILD_DIR)/link_emulator: link_emulator.cpp | $(BUILD_DIR)
	g++ -std=c++23 -O2 -Wall -Wextra -Wconversion -static-libstdc++ -static-libgcc $< -o $@

$(BUILD_DIR)/uv_peer: peers/uv_peer.c | $(BUILD_DIR)
	gcc -std=gnu23 -O2 -Wall $< -o $@ -luv

$(BUILD_DIR)/netty_peer.jar: peers/NettyPeer.java | $(BUILD_DIR)
	javac -d $(BUILD_DIR)/classes -cp "$$(echo $(JARS) | tr ' ' :)" $<
	echo "Class-Path: $(JARS)" > $(BUILD_DIR)/manifest
	jar --create --file $@ --manifest $(BUILD_DIR)/manifest --main-class NettyPeer -C $(BUILD_DIR)/classes .

$(BUILD_DIR)/cert.pem: | $(BUILD_DIR)
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -days 3650 \
	  -keyout $(BUILD_DIR)/key.pem -out $@
