// Echo, discard, chat and UDP echo servers on Netty, with one event loop.
//   NettyPeer echo|discard|chat|udp IPV4 PORT
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.*;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.DatagramPacket;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.LineBasedFrameDecoder;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.ResourceLeakDetector;
import java.util.ArrayList;
import java.util.List;

public class NettyPeer {
  static final List<Channel> members = new ArrayList<>();

  static class DiscardHandler extends ChannelInboundHandlerAdapter {
    public void channelRead(ChannelHandlerContext context, Object message) {
      ReferenceCountUtil.release(message);
    }
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      context.close();
    }
  }

  static class EchoHandler extends DiscardHandler {
    public void channelRead(ChannelHandlerContext context, Object message) {
      if (message instanceof DatagramPacket packet)
        message = new DatagramPacket(packet.content(), packet.sender());
      context.write(message, context.voidPromise());
    }
    public void channelReadComplete(ChannelHandlerContext context) {
      context.flush();
    }
    public void channelWritabilityChanged(ChannelHandlerContext context) {
      context.channel().config().setAutoRead(context.channel().isWritable());
    }
  }

  static class ChatHandler extends DiscardHandler {
    public void channelActive(ChannelHandlerContext context) {
      members.add(context.channel());
    }
    public void channelInactive(ChannelHandlerContext context) {
      members.remove(context.channel());
    }
    public void channelRead(ChannelHandlerContext context, Object message) {
      ByteBuf line = (ByteBuf) message;
      for (Channel member : members)
        if (member != context.channel())
          member.write(line.retainedDuplicate(), member.voidPromise());
      line.release();
    }
    public void channelReadComplete(ChannelHandlerContext context) {
      for (Channel member : members.toArray(new Channel[0])) member.flush();
    }
  }

  public static void main(String[] args) throws Exception {
    ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.DISABLED);
    String mode = args[0];
    String host = args[1];
    int port = Integer.parseInt(args[2]);
    if (mode.equals("udp")) {
      new Bootstrap()
          .group(new NioEventLoopGroup(1))
          .channel(NioDatagramChannel.class)
          .option(ChannelOption.RCVBUF_ALLOCATOR, new FixedRecvByteBufAllocator(2048).maxMessagesPerRead(16))
          .handler(new EchoHandler())
          .bind(host, port)
          .sync();
      return;
    }
    ChannelInitializer<Channel> initializer = new ChannelInitializer<>() {
      protected void initChannel(Channel channel) {
        ChannelPipeline pipeline = channel.pipeline();
        switch (mode) {
          case "echo" -> pipeline.addLast(new EchoHandler());
          case "chat" -> pipeline.addLast(new LineBasedFrameDecoder(8192, false, false), new ChatHandler());
          default -> pipeline.addLast(new DiscardHandler());
        }
      }
    };
    new ServerBootstrap()
        .group(new NioEventLoopGroup(1))
        .channel(NioServerSocketChannel.class)
        .childOption(ChannelOption.WRITE_BUFFER_WATER_MARK, new WriteBufferWaterMark(1 << 19, 1 << 20))
        .childHandler(initializer)
        .bind(host, port)
        .sync();
  }
}
